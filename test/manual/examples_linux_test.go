package manual

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

var update = flag.Bool("update", false, "write today's output into the manual's examples")

func TestMain(m *testing.M) { lab.MainWithBinary(m) }

var examplePattern = regexp.MustCompile("(?s)(?:<!-- lab: (\\S+) (\\S+) -->\n)?```console\n(.*?)```\n")

const (
	prompt = "$ "
	dots   = "...\n"
)

// command is one line that a reader would type, with the output that the page shows under it.
type command struct {
	line  string
	shown []string
}

func commandsOf(block string) []command {
	var commands []command
	for line := range strings.Lines(block) {
		if strings.HasPrefix(line, prompt) || len(commands) == 0 {
			commands = append(commands, command{line: strings.TrimPrefix(line, prompt)})
			continue
		}
		last := &commands[len(commands)-1]
		last.shown = append(last.shown, line)
	}
	return commands
}

// excerpt cuts real output to the length that the page shows.
func (c command) excerpt(output string) string {
	lines := strings.SplitAfter(output, "\n")
	kept := len(c.shown) - 1
	if kept < 0 || c.shown[kept] != dots || len(lines) <= len(c.shown) {
		return output
	}
	return strings.Join(lines[:kept], "") + dots
}

// setUp starts every example. In a lab, sudo has nothing to add and ssh leads to the lab's hosts. This machine's boot
// settings are hidden, because they would add notes to a report.
const setUp = `cd "$1"; PATH=$2/test/testdata/bin:$PATH
for folder in docs examples testdata; do ln -s "$2/$folder" .; done
for folder in /etc/sysctl.d /usr/lib/sysctl.d; do [ ! -d $folder ] || mount -t tmpfs none $folder; done
sudo() { "$@"; }
exec 2>&1
`

// run types the commands of a block into one shell, and returns the block with their real output.
func run(t *testing.T, scenario, host, block string) string {
	commands := commandsOf(block)
	script := setUp
	for _, c := range commands {
		script += c.line + `printf '\0'` + "\n"
	}
	root := testlab.Root(t)
	if strings.Contains(scenario, "/") {
		scenario = filepath.Join(root, scenario)
	}
	shell := []string{"sh", "-c", script, "sh", t.TempDir(), root}
	inLab := []string{lab.Binary(t), "sim", "exec", scenario, "--host", host, "--"}
	outputs := strings.Split(lab.Start(t, "", append(inLab, shell...)...).Output(), "\x00")
	var actual strings.Builder
	for i, c := range commands {
		actual.WriteString(prompt + c.line + c.excerpt(outputs[i]))
	}
	return actual.String()
}

func TestExamplesShowRealOutput(t *testing.T) {
	for _, tool := range []string{"clush", "jq", "mount", "sysctl"} {
		testlab.Tool(t, tool)
	}
	for path, page := range pages(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			for _, m := range examplePattern.FindAllStringSubmatch(page, -1) {
				scenario := m[1]
				host := m[2]
				shown := m[3]
				if scenario == "" {
					t.Fatalf("no comment names the lab of this example:\n%s", shown)
				}
				actual := run(t, scenario, host, shown)
				if actual != shown && !*update {
					t.Errorf("the page shows\n%s\nbut a run gives the following; -update rewrites the page\n%s", shown, actual)
				}
				page = strings.Replace(page, m[0], strings.Replace(m[0], shown, actual, 1), 1)
			}
			if !*update {
				return
			}
			if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
				t.Fatal(err)
			}
		})
	}
}
