package observe

// These limits bound a Listener's memory, however long it is fed. Its evidence says when a limit
// made it leave something out.
const (
	// maxAddresses bounds each kind of observation: queries, announcements, conflicts and senders.
	maxAddresses = 16384
	// maxAnswers bounds the pairs of an address and a port that replies for it.
	maxAnswers = 4 * maxAddresses
	// maxTests bounds the CM and echo questions, each for one address at one port.
	maxTests = 2 * maxAddresses
	// maxUnresolvedTests is how many of those may be kept for addresses without an ARP reply. The
	// replies may come later or be in another file, but most such addresses are behind a router.
	maxUnresolvedTests = maxAddresses / 2
	maxConnections     = 16384
	// maxSilences bounds the pairs of an asker and an address that it asked for in vain.
	maxSilences = 4096
	// maxSilencesOfAsker is far more unanswered addresses than it takes to show a scan.
	maxSilencesOfAsker = 1024
	// maxPlaces bounds the pairs of an interface and a path.
	maxPlaces = 1 << 16
	// maxRecent bounds the requests that await replies, in each generation of a cache.
	maxRecent = 8192

	// maxRivals is how many of the ports that answer beside it are kept for each. A host has fewer.
	maxRivals = 16
	// maxParallel bounds the places that one request is seen at, and the requests made alongside it.
	maxParallel = 64
	// maxSharingID bounds the connections of one client and ID among which a message is placed.
	maxSharingID = 8
	// sampledReplies is how many of a port's earliest replies are kept, and as many of its latest.
	sampledReplies = 3
)
