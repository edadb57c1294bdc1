package facts

// rootOf follows a member's parents to the one that has none, which stands for the whole group.
func rootOf[T comparable](parents map[T]T, member T) T {
	for {
		parent, ok := parents[member]
		if !ok {
			return member
		}
		member = parent
	}
}
