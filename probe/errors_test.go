package probe

import (
	"errors"
	"os"
	"testing"
)

func TestRewordingChangesOnlyTheSetting(t *testing.T) {
	// The second argument is a port that happens to have the setting's name.
	err := settingErrorf("add %s %s: %w", SettingPort, "port", os.ErrNotExist)
	setting, ok := errors.AsType[*SettingError](err)
	if !ok {
		t.Fatalf("got a %T", err)
	}
	reworded := setting.Reword(map[Setting]string{SettingPort: "-I"})
	for want, err := range map[string]error{
		"add port port: file does not exist": err,
		"add -I port: file does not exist":   reworded,
	} {
		if err.Error() != want || !errors.Is(err, os.ErrNotExist) {
			t.Errorf("got %q, want %q with its cause", err, want)
		}
	}
}
