package diagnose

import (
	"github.com/arpflux/arpflux/diagnose/internal/rules"
	"github.com/arpflux/arpflux/evidence"
)

// JudgeBy is Fleet.Judge with the rules given, which run in the order given.
func (f *Fleet) JudgeBy(all []rules.Rule, ev evidence.Evidence) Report { return judge(ev, f, all) }
