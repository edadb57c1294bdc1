package list

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestGroupsAndValuesKeepTheirFirstOrder(t *testing.T) {
	words := []string{"bb", "a", "", "cc", "d"}
	length := func(s string) int { return len(s) }
	if diff := cmp.Diff([][]string{{"bb", "cc"}, {"a", "d"}, {""}}, GroupBy(words, length)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]int{2, 1}, Distinct(words, length)); diff != "" {
		t.Error(diff)
	}
}
