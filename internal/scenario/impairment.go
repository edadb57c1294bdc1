package scenario

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// MaxDelay is the longest that a cable may hold a frame.
const MaxDelay = 10 * time.Second

// Impairment is what a port's cable does to frames, in each direction alike. The zero value is a
// perfect cable.
type Impairment struct {
	Loss      Chance
	Delay     time.Duration
	Duplicate Chance // It is the chance that a frame which is not lost arrives twice.
}

// IsZero reports whether the cable is perfect.
func (i Impairment) IsZero() bool {
	return i == Impairment{}
}

// Chance is a probability in parts per billion, so that it is written as exactly as it was read.
type Chance uint32

// Certain is the chance of what always happens.
const Certain Chance = 1e9

const onePercent = Certain / 100

// String gives a percentage, such as 30%.
func (c Chance) String() string {
	return strconv.FormatFloat(float64(c)/float64(onePercent), 'f', -1, 64) + "%"
}

// chance reads a percentage or a fraction, and is zero if v is absent. A bare number from 1 up
// is refused, since tc-netem would take it for a percentage.
func (d *decoder) chance(v value) Chance {
	if !v.given() {
		return 0
	}
	s := d.text(v)
	digits, isPercentage := strings.CutSuffix(s, "%")
	n, err := strconv.ParseFloat(digits, 64)
	inRange := n >= 0 && n <= 100 // NaN is not.
	switch {
	case err != nil || !inRange:
		d.failf(v.line, "%s must be from 0%% to 100%%, written as 30%% or as 0.3, not %q", v.key, s)
	case isPercentage:
		return Chance(math.Round(n * float64(onePercent)))
	case n < 1:
		return Chance(math.Round(n * float64(Certain)))
	case n == 1:
		d.failf(v.line, "%s: %s is ambiguous: write 1%% or 100%%", v.key, s)
	default:
		d.failf(v.line, "%s: %s has no unit: write %[2]s%%", v.key, s)
	}
	return 0
}

// delay reads a time with its unit, and is zero if v is absent.
func (d *decoder) delay(v value) time.Duration {
	if !v.given() {
		return 0
	}
	s := d.text(v)
	delay, err := time.ParseDuration(s)
	if err != nil || delay < 0 || delay > MaxDelay {
		d.failf(v.line, "%s must be from 0 to %v, with a unit as in 5ms or 200us, not %q", v.key, MaxDelay, s)
	}
	return delay
}

// seed is zero if v is absent.
func (d *decoder) seed(v value) uint64 {
	if !v.given() {
		return 0
	}
	s := d.text(v)
	seed, err := strconv.ParseUint(s, 10, 64)
	if err != nil {
		d.failf(v.line, "%s must be a whole number from 0 to %d, not %q", v.key, uint64(math.MaxUint64), s)
	}
	return seed
}

// addImpairment writes the keys of a port's cable.
func (m *mapping) addImpairment(i Impairment) {
	m.addIf(i.Loss != 0, "loss", i.Loss.String())
	m.addIf(i.Delay != 0, "delay", strings.Replace(i.Delay.String(), "µ", "u", 1))
	m.addIf(i.Duplicate != 0, "duplicate", i.Duplicate.String())
}
