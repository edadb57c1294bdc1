package evidence

import "slices"

// Merge joins evidence from several sources. It is partial if any part is.
func Merge(parts ...Evidence) Evidence {
	var all Evidence
	for _, p := range parts {
		all.Queries = append(all.Queries, p.Queries...)
		all.Announcements = append(all.Announcements, p.Announcements...)
		all.Tests = append(all.Tests, p.Tests...)
		all.Conflicts = append(all.Conflicts, p.Conflicts...)
		all.Siblings = append(all.Siblings, p.Siblings...)
		all.Connections = append(all.Connections, p.Connections...)
		all.Symptoms = append(all.Symptoms, p.Symptoms...)
		all.Hosts = append(all.Hosts, p.Hosts...)
		all.Inventory = append(all.Inventory, p.Inventory...)
		all.SelfTests = append(all.SelfTests, p.SelfTests...)
		all.Labels = append(all.Labels, p.Labels...)

		c := &all.Coverage
		c.Frames, c.Drops = c.Frames+p.Coverage.Frames, c.Drops+p.Coverage.Drops
		c.ARP, c.ND, c.CM = c.ARP+p.Coverage.ARP, c.ND+p.Coverage.ND, c.CM+p.Coverage.CM
		if p.Coverage.Partial && !c.Partial { // the reason comes first
			c.Partial, c.Untested = true, slices.Concat(p.Coverage.Untested, c.Untested)
		} else {
			c.Untested = append(c.Untested, p.Coverage.Untested...)
		}
		c.Notes = append(c.Notes, p.Coverage.Notes...)
	}
	all.Coverage.Untested, all.Coverage.Notes = unique(all.Coverage.Untested), unique(all.Coverage.Notes)
	return all
}

func unique(lines []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(lines, func(line string) bool {
		repeat := seen[line]
		seen[line] = true
		return repeat
	})
}
