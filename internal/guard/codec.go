package guard

// A codec moves the fields of a message to or from bytes, so that one list of
// fields serves both directions. The standard encoders would pull in reflect;
// see the package comment.
type codec struct {
	data     []byte
	decoding bool
	short    bool // decoding ran out of data
}

const numberSize = 8

func number[T ~int | ~int64 | ~uintptr](c *codec, n *T) {
	if !c.decoding {
		for i := range numberSize {
			c.data = append(c.data, byte(uint64(*n)>>(8*i)))
		}
		return
	}
	var v uint64
	for i, b := range c.take(numberSize) {
		v |= uint64(b) << (8 * i)
	}
	*n = T(v)
}

func (c *codec) flag(b *bool) {
	n := 0
	if *b {
		n = 1
	}
	number(c, &n)
	*b = n != 0
}

func (c *codec) text(s *string) {
	size := len(*s)
	number(c, &size)
	if c.decoding {
		*s = string(c.take(size))
	} else {
		c.data = append(c.data, *s...)
	}
}

func (c *codec) list(l *[]string) { list(c, l, (*codec).text) }

func list[T any](c *codec, l *[]T, element func(*codec, *T)) {
	count := len(*l)
	number(c, &count)
	for i := 0; i < count && !c.short; i++ {
		if c.decoding {
			*l = append(*l, *new(T))
		}
		element(c, &(*l)[i])
	}
}

func (c *codec) take(n int) []byte {
	if n < 0 || n > len(c.data) {
		c.short = true
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}
