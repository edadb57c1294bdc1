package shell

import (
	"slices"
	"testing"
)

func TestPrompts(t *testing.T) {
	want := Prompt{Host: "n1", Command: "ip addr"}
	for _, text := range []string{
		"[root@n1 ~]# ", "me@n1.example.org:/tmp$ ", "(base) me@n1:~$ ", "me@n1 ~ % ",
		"n1:~ # ", "n1 ~ $ ", "n1# ", "n1:/home/me:", "[n1]$ ",
	} {
		if got, _ := ParsePrompt(text + want.Command); got != want {
			t.Errorf("%q gives %+v", text, got)
		}
	}
}

func TestWhatIsNoPrompt(t *testing.T) {
	for _, text := range []string{
		"Ann <ann@example.org> wrote:", "# a comment", "loss is 50% here", "ann@example.org",
		"2: eth0@if3: <BROADCAST,UP> mtu 1500",
	} {
		if got, ok := ParsePrompt(text); ok {
			t.Errorf("%q gives %+v", text, got)
		}
	}
}

func TestExpandNodeSet(t *testing.T) {
	want := []string{"gpu09", "gpu10", "gpu12", "login1"}
	if got := ExpandNodeSet("gpu[09-10,12].example.org,login1"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
