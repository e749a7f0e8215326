// One function for each way in which Go names one, and one whose stack has to grow.
package main

import "fmt"

var sink int

type Cart struct{ total int }

//go:noinline
func (c *Cart) Add(n int) { c.total += n }

//go:noinline
func (c Cart) Price(n int) { sink = c.total * n }

//go:noinline
func plain(n int) { sink = n }

//go:noinline
func deep(n int) int {
	var room [256]int
	room[n%256] = n
	if n == 0 {
		return 0
	}
	return deep(n-1) + room[sink%256]*0 + 1
}

func main() {
	cart := &Cart{}
	cart.Add(1)
	cart.Price(2)
	plain(3)
	fmt.Println(deep(200))
}
