# Shortens the output of `go test -v` to each package's result and the reasons for skips.
# With -v status=N and N not zero, it keeps what the tests logged too.
/^ *--- PASS/ { passed++; next }
/^ *--- SKIP/ { skipped++; next }
/SKIPPED: /   { sub(/.*SKIPPED: /, ""); if (!count[$0]++) reasons[++n] = $0; next }
/^=== NAME/   { name = $0; next }
/^=== (RUN|CONT)/ { name = "=== NAME  " $3; next }
/^(=== |PASS$|\?)/ { next }
/^(ok|FAIL)/  { print; next }
status != 0   { if (name != "") print name; name = ""; print }
END {
	printf "%d passed, %d skipped\n", passed, skipped
	for (i = 1; i <= n; i++) printf "  %d skipped: %s\n", count[reasons[i]], reasons[i]
}
