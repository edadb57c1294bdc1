package rdma

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/testlab"
)

func TestEncodingEqualsTheKernelsHeader(t *testing.T) {
	_, err := os.Stat("/usr/include/rdma/rdma_user_cm.h")
	testlab.Need(t, err == nil, "the kernel's headers are missing: apt-get install linux-libc-dev")
	program := filepath.Join(t.TempDir(), "abi")
	if out, err := exec.Command(testlab.Tool(t, "gcc"), "-o", program, "testdata/abi.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	out, err := exec.Command(program).Output()
	if err != nil {
		t.Fatal(err)
	}
	want := map[string][]byte{}
	for line := range strings.Lines(string(out)) {
		name, digits, _ := strings.Cut(strings.TrimSpace(line), " ")
		want[name], _ = hex.DecodeString(digits)
	}

	// The C program uses the same values.
	const (
		response = 0x1122334455667788
		uid      = 0x0102030405060708
		id       = 0x0a0b0c0d
		limit    = 1500 * time.Millisecond
	)
	resolve := func(source, target string) []byte {
		q := question(source, target)
		q.Index = 5
		return encodeResolve(id, q, limit)
	}
	numbers := []uint32{nldevGet, nldevPortGet, attrDevIndex, attrDevName, attrPortIndex, attrNetdevIndex}
	netlink, _ := binary.Append(nil, native, numbers)
	for name, got := range map[string][]byte{
		"create":     encodeCreate(response, uid),
		"destroy":    encodeDestroy(response, id),
		"ipv4":       resolve("192.0.2.1", "::ffff:192.0.2.11"),
		"unbound":    resolve("", "192.0.2.11"),
		"ipv6":       resolve("2001:db8::1", "2001:db8::11"),
		"link-local": resolve("fe80::1", "fe80::11"),
		"route":      encodeRoute(id, limit),
		"query":      encodeQuery(response, id),
		"connect":    encodeConnect(id),
		"get":        encodeGetEvent(response),
		"netlink":    netlink,
	} {
		if !bytes.Equal(got, want[name]) {
			t.Errorf("%s:\n got %x\nwant %x", name, got, want[name])
		}
	}
	if got := decodeEvent((*[eventSize]byte)(want["event"])); got != (event{uid, EventUnreachable, -110}) {
		t.Errorf("event: got %+v", got)
	}
	if got := decodeRemote((*[routeSize]byte)(want["path"])); string(got[:]) != "0123456789abcdef" {
		t.Errorf("DGID: got %q", got)
	}
}

func TestErrnoNames(t *testing.T) {
	for number, text := range errnos {
		// Linux has two names for 95.
		if want := unix.ErrnoName(unix.Errno(number)); text.name != want && unix.Errno(number) != unix.EOPNOTSUPP {
			t.Errorf("%d is %s, not %s", number, want, text.name)
		}
	}
}

func TestOpenErrorNamesTheRemedy(t *testing.T) {
	for want, err := range map[string]error{
		"modprobe rdma_ucm":        openError(unix.ENOENT, false),
		"give it to the container": openError(unix.ENOENT, true),
		"not only mounted":         openError(unix.EPERM, true),
		"too many open files":      openError(unix.EMFILE, true),
	} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q lacks %q", err, want)
		}
	}
}
