// slices make|append: one large slice, or many small ones.
package main

import (
	"bytes"
	"os"
)

func main() {
	count, size := 1, 500<<20
	if os.Args[1] == "append" {
		count, size = 6000, 64<<10
	}
	var kept [][]byte
	for len(kept) < count {
		kept = append(kept, bytes.Repeat([]byte{1}, size))
	}
	println(len(kept))
}
