package main

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/arpflux/arpflux/internal/report"
	"github.com/arpflux/arpflux/internal/words/safe"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitFile struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped int         `xml:"skipped,attr"`
	Time    string      `xml:"time,attr"`
	Cases   []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func newJUnitMessage(text string) *junitMessage {
	text = safeLines(text)
	first, _, _ := strings.Cut(text, "\n")
	return &junitMessage{Message: first, Text: text}
}

func junitTime(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }

// writeJUnit writes a suite for each scenario.
func writeJUnit(w io.Writer, runs []scenarioRun) error {
	var file junitFile
	for _, run := range runs {
		suite := newJUnitSuite(run)
		file.Tests, file.Failures, file.Errors = file.Tests+suite.Tests, file.Failures+suite.Failures, file.Errors+suite.Errors
		file.Suites = append(file.Suites, suite)
	}
	text, err := xml.MarshalIndent(file, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}

// newJUnitSuite has a case for the first probe and one for each step. One without steps is named
// after its scenario, since some viewers show only the names of cases.
func newJUnitSuite(run scenarioRun) junitSuite {
	suite := junitSuite{Name: safe.Text(run.name), Time: junitTime(run.elapsed)}
	taken := map[string]bool{}
	for _, stage := range run.result.Stages {
		var out strings.Builder
		if out.WriteString(stage.Output); stage.Report != nil {
			_ = report.Text(&out, *stage.Report, report.Options{}) // a Builder cannot fail
		}
		c := junitCase{Name: stage.Name, Class: suite.Name, Time: junitTime(stage.Elapsed), Output: out.String()}
		if len(run.steps) == 0 {
			c.Name = suite.Name
		}
		if len(stage.Differences) > 0 {
			c.Failure = newJUnitMessage(strings.Join(stage.Differences, "\n"))
			suite.Failures++
		}
		suite.Cases, taken[stage.Name] = append(suite.Cases, c), true
	}
	if run.err != nil {
		suite.Cases = append(suite.Cases, junitCase{Name: suite.Name, Class: suite.Name, Time: junitTime(0), Error: newJUnitMessage(run.err.Error())})
		suite.Errors++
	}
	for _, step := range run.steps {
		if !taken[step.Name] {
			suite.Cases = append(suite.Cases, junitCase{Name: step.Name, Class: suite.Name, Time: junitTime(0), Skipped: newJUnitMessage("the scenario stopped before it")})
			suite.Skipped++
		}
	}
	suite.Tests = len(suite.Cases)
	return suite
}
