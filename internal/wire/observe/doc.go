// Package observe turns decoded packets into evidence. It has two observers, which differ in what
// they may conclude from silence:
//
//   - A Collector follows one probe, live or from the file that it saved. It knows what was asked,
//     and that it would have heard the answer.
//   - A Listener overhears other hosts, in a capture file or in tcpdump's printed lines. It may have
//     missed any frame.
//
// Both read a Packet, which a wire.Decoder has filled. Neither judges, and both may be asked for
// their evidence at any time and then go on.
package observe
