// Go values: strings, slices, padded structs and several results.
package main

type entry struct {
	small int8
	large int64
}

type table struct {
	name string
	rows []int32
}

var kept int

//go:noinline
func store(key string, e entry, t *table) (int, string) {
	kept += len(key) + int(e.small) + int(e.large) + len(t.rows)
	return len(key), key[1:]
}

//go:noinline
func deep(n int) int {
	var pad [256]int
	if n == 0 {
		return 0
	}
	pad[n%256] = 1
	return deep(n-1) + pad[kept%1+n%256]
}

//go:noinline
func pause() {}

//go:noinline
func hold(n int) *int {
	escaped := n + 1
	word := "local"[:n]
	pause() // held
	kept += len(word) + n
	return &escaped
}

func main() {
	store("colour", entry{-1, 2}, &table{"main", []int32{3, -4}})
	deep(200)
	hold(3)
}
