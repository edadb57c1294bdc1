package stream

// layout is one way in which a tool dresses the lines of its nodes: with a prefix, under a heading,
// or in colour.
type layout struct {
	// newStep makes the layout's step for one stream. The step may keep state from line to line.
	newStep func(*demux) step
	// showsFailures reports whether text that starts with head tells of failed nodes in this layout.
	// Such text is a stream even if no node printed anything of ours. It is nil if the layout has no
	// such messages.
	showsFailures func(head []byte) bool
}

// step takes a line, if it knows whose that is, and gives it to the demux. Otherwise it passes the
// line on to the next step, with any changes. It must copy what it keeps of a line.
type step func(line []byte) (passed []byte, taken bool)

// layouts see each line in this order. A new one is a file with its step, and a row here.
var layouts = []layout{
	{newStep: newTerminalStep},
	{newStep: newHeadingStep},
	{newStep: newPrefixStep, showsFailures: everyNodeFailed},
}
