package observe

import (
	"math/rand/v2"
	"testing"
)

// collidingKey has few hashes, so that most keys share theirs with others.
type collidingKey uint32

func (k collidingKey) hash() uint32 { return ^uint32(k % 7) }

func TestIndexAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var x index[collidingKey, int]
	want := map[collidingKey]*int{}
	for step := range 20000 {
		key := collidingKey(random.IntN(300))
		if x.get(key) != want[key] {
			t.Fatalf("step %d: the wrong value for %d", step, key)
		}
		value := new(int)
		if x.put(key, value) != want[key] {
			t.Fatalf("step %d: the wrong old value for %d", step, key)
		}
		want[key] = value
		if random.IntN(1000) == 0 {
			x.reset()
			clear(want)
		}
	}
}

func TestCacheKeepsWhatIsInUseAndStaysBounded(t *testing.T) {
	var c cache[connectionKey, int]
	inUse := connectionKey{id: 0}
	c.put(inUse, -1)
	for id := 1; id < 5*maxRecent; id++ {
		c.put(connectionKey{id: uint32(id)}, id)
		if id%(maxRecent/2) != 0 {
			continue
		}
		if value, found := c.touch(inUse); !found || *value != -1 {
			t.Fatalf("after %d others: got %d, %t", id, *value, found)
		}
	}
	if c.get(connectionKey{id: 1}) != nil || len(c.current.values)+len(c.previous.values) > 2*maxRecent {
		t.Error("an old key was kept")
	}
}
