package page

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/arpflux/arpflux/internal/testlab"
)

// chromium is one tab of a headless browser, driven over the DevTools pipe, so no port is opened.
type chromium struct {
	t          *testing.T
	to, from   *os.File
	replies    *bufio.Reader
	session    string
	calls      int
	loaded     bool
	requests   []string
	complaints []string // from the console, exceptions and dialogs
}

type object = map[string]any

func startChromium(t *testing.T) *chromium {
	path := testlab.Tool(t, "chromium")
	// TempDir would fail the test, as the browser's children may still be writing at the end.
	profile, err := os.MkdirTemp("", "arpflux-chromium")
	must(t, err)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--disable-dev-shm-usage",
		"--hide-scrollbars", "--remote-debugging-pipe", "--user-data-dir=" + profile,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	commands, to, err := os.Pipe()
	must(t, err)
	from, replies, err := os.Pipe()
	must(t, err)
	cmd := exec.Command(path, args...)
	cmd.ExtraFiles = []*os.File{commands, replies}
	must(t, cmd.Start())
	commands.Close()
	replies.Close()
	t.Cleanup(func() {
		to.Close() // which ends the browser
		defer time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		from.Close()
		_ = os.RemoveAll(profile)
	})
	c := &chromium{t: t, to: to, from: from, replies: bufio.NewReader(from)}
	target := c.call("Target.createTarget", object{"url": "about:blank"})["targetId"]
	c.session, _ = c.call("Target.attachToTarget", object{"targetId": target, "flatten": true})["sessionId"].(string)
	for _, domain := range []string{"Page", "Network", "Log", "Runtime"} {
		c.call(domain+".enable", object{})
	}
	return c
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c *chromium) call(method string, params object) object {
	c.t.Helper()
	c.calls++
	message := object{"id": c.calls, "method": method, "params": params}
	if c.session != "" {
		message["sessionId"] = c.session
	}
	text, err := json.Marshal(message)
	must(c.t, err)
	_, err = c.to.Write(append(text, 0))
	must(c.t, err)
	for {
		if id, result := c.read(); id == c.calls {
			return result
		}
	}
}

func (c *chromium) read() (id int, result object) {
	c.t.Helper()
	must(c.t, c.from.SetReadDeadline(time.Now().Add(3*time.Minute)))
	text, err := c.replies.ReadBytes(0)
	must(c.t, err)
	var m struct {
		ID            int
		Method        string
		Result, Error object
		Params        struct{ Request struct{ URL string } }
	}
	must(c.t, json.Unmarshal(text[:len(text)-1], &m))
	switch m.Method {
	case "Page.loadEventFired":
		c.loaded = true
	case "Network.requestWillBeSent":
		c.requests = append(c.requests, m.Params.Request.URL)
	case "Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown", "Page.javascriptDialogOpening":
		c.complaints = append(c.complaints, string(text))
	}
	if m.Error != nil {
		c.t.Fatalf("Chromium: %v", m.Error)
	}
	return m.ID, m.Result
}

// open shows a page in a window of the given width.
func (c *chromium) open(html string, width int) {
	path := filepath.Join(c.t.TempDir(), "report.html")
	must(c.t, os.WriteFile(path, []byte(html), 0o600))
	c.call("Emulation.setDeviceMetricsOverride", object{
		"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false,
	})
	c.loaded = false
	c.requests = nil
	c.complaints = nil
	c.call("Page.navigate", object{"url": (&url.URL{Scheme: "file", Path: path}).String()})
	for !c.loaded {
		c.read()
	}
}

// eval runs in the debugger, which the page's policy does not bind.
func (c *chromium) eval(format string, args ...any) string {
	c.t.Helper()
	reply := c.call("Runtime.evaluate", object{"expression": "String(" + fmt.Sprintf(format, args...) + ")"})
	if thrown := reply["exceptionDetails"]; thrown != nil {
		c.t.Fatalf("%s: %v", format, thrown)
	}
	value, _ := reply["result"].(object)["value"].(string)
	return value
}

// click uses the mouse, so it fails on what is hidden or covered.
func (c *chromium) click(selector string) {
	c.t.Helper()
	var x, y float64
	_, err := fmt.Sscan(c.eval(`(e => { e.scrollIntoView({block: "start"}); const r = e.getBoundingClientRect();
		return (r.x + r.width/2) + " " + (r.y + r.height/2) })(document.querySelector(%q))`, selector), &x, &y)
	must(c.t, err)
	for _, event := range []string{"mousePressed", "mouseReleased"} {
		c.call("Input.dispatchMouseEvent", object{"type": event, "x": x, "y": y, "button": "left", "clickCount": 1})
	}
}

// shown is the text of the visible elements that match.
func (c *chromium) shown(selector string) string {
	c.t.Helper()
	text := c.eval(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility())
		.map(e => e.innerText ?? e.textContent).join(" ")`, selector)
	return strings.Join(strings.Fields(text), " ")
}

// screenshot saves the top of the page in the folder $ARPFLUX_SCREENSHOTS, if that is set.
func (c *chromium) screenshot(name string) {
	dir := os.Getenv("ARPFLUX_SCREENSHOTS")
	if dir == "" {
		return
	}
	var width, height int
	size := c.eval(`innerWidth + " " + Math.min(1700, document.documentElement.scrollHeight)`)
	_, err := fmt.Sscan(size, &width, &height)
	must(c.t, err)
	clip := object{"x": 0, "y": 0, "width": width, "height": height, "scale": 1}
	data, _ := c.call("Page.captureScreenshot", object{"clip": clip, "captureBeyondViewport": true})["data"].(string)
	png, err := base64.StdEncoding.DecodeString(data)
	must(c.t, err)
	must(c.t, os.WriteFile(filepath.Join(dir, name+".png"), png, 0o600))
}
