// Runs some of Go's library, which inlines a great deal.
package main

import (
	"regexp"
	"strconv"
)

func main() {
	regexp.MustCompile(`(a|b+)*c[0-9]{2,3}$`).FindStringSubmatch("xxabbbac123")
	strconv.FormatFloat(3.14159, 'g', -1, 64)
}
