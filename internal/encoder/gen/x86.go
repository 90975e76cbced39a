package main

import (
	"fmt"
	"slices"
)

// x86 is AVX2 with FMA at 8 lanes, and AVX-512 with VNNI at 16.
type x86 struct {
	*generator
	constants []uint32 // vec -1-i stands for constants[i], which stays in memory
	declared  int      // how many of them have been written out
	frame     int
}

func newX86(name string, lanes int) *generator {
	g := &generator{name: name, arch: "amd64", lanes: lanes, across: 2,
		registers: []reg{"AX", "BX", "CX", "DX", "SI", "DI", "R8", "R9", "R10", "R11", "R12", "R13", "R14"}}
	g.machine = &x86{generator: g}
	return g
}

func (x *x86) avx512() bool { return x.lanes == 16 }

func (x *x86) symbol(bits uint32) string { return fmt.Sprintf("c%08x<>", bits) }

func (x *x86) operand(o any) string {
	switch o := o.(type) {
	case int:
		return fmt.Sprint("$", o)
	case mem:
		if o.index != "" {
			return fmt.Sprintf("%d(%s)(%s*1)", o.offset, o.base, o.index)
		}
		return fmt.Sprintf("%d(%s)", o.offset, o.base)
	case vec:
		switch {
		case o < 0:
			return x.symbol(x.constants[-1-o]) + "(SB)"
		case x.avx512():
			return fmt.Sprint("Z", o)
		}
		return fmt.Sprint("Y", o)
	}
	return fmt.Sprint(o)
}

// op emits an instruction whose operands are given destination first, as in the manuals.
func (x *x86) op(name string, operands ...any) {
	separator := " "
	for _, o := range slices.Backward(operands) {
		name += separator + x.operand(o)
		separator = ", "
	}
	x.emit("%s", name)
}

func (x *x86) wrap(symbol string, argumentBytes int, body string) {
	for _, bits := range x.constants[x.declared:] {
		x.text.WriteString("\n")
		for offset := 0; offset < x.bytes(1); offset += 8 {
			fmt.Fprintf(&x.text, "DATA %s+%d(SB)/8, $0x%08x%08[3]x\n", x.symbol(bits), offset, bits)
		}
		fmt.Fprintf(&x.text, "GLOBL %s(SB), RODATA|NOPTR, $%d\n", x.symbol(bits), x.bytes(1))
	}
	fmt.Fprintf(&x.text, "\nTEXT ·%s(SB), NOSPLIT, $%d-%d\n%s\tVZEROUPPER\n\tRET\n", symbol, x.frame, argumentBytes, body)
	x.declared, x.frame = len(x.constants), 0
}

func (x *x86) set(dst reg, src any)     { x.op("MOVQ", dst, src) }
func (x *x86) increase(dst reg, by any) { x.op("ADDQ", dst, by) }
func (x *x86) times(dst reg, by int)    { x.op("IMUL3Q", dst, dst, by) }
func (x *x86) halve(dst reg)            { x.op("SHRQ", dst, 1) }
func (x *x86) prefetch(m mem)           { x.op("PREFETCHT1", m) }
func (x *x86) load(dst vec, src mem)    { x.op("VMOVUPS", dst, src) }
func (x *x86) store(dst mem, src vec)   { x.op("VMOVUPS", dst, src) }
func (x *x86) horner(p, t, c vec)       { x.op("VFMADD213PS", p, t, c) }

func (x *x86) storeFirst(dst any, src vec) { x.op("VMOVSS", dst, fmt.Sprint("X", src)) }

func (x *x86) countDown(counter reg, step int, label string) {
	x.op("SUBQ", counter, step)
	x.op("JGT", label)
}

func (x *x86) constant(bits uint32) vec {
	if !slices.Contains(x.constants, bits) {
		x.constants = append(x.constants, bits)
	}
	return vec(-1 - slices.Index(x.constants, bits))
}

func (x *x86) splat(dst vec, src any) {
	if r, ok := src.(reg); ok {
		src = fmt.Sprint("X", dst)
		x.op("VMOVQ", src, r)
	}
	x.op("VBROADCASTSS", dst, src)
}

func (x *x86) storeBytes(dst mem, src vec) {
	if x.avx512() {
		for i := range 4 {
			x.op("VPMOVDB", at(dst.base, dst.offset+16*i), src+vec(i))
		}
		return
	}
	// Each pack works within 128-bit halves, and the shuffle after it restores the order.
	const evensFirst = 0b11_01_10_00
	x.op("VPACKSSDW", src, src, src+1)
	x.op("VPACKSSDW", src+2, src+2, src+3)
	x.op("VPACKUSWB", src, src, src+2)
	x.op("VPERMQ", src, src, evensFirst)
	x.op("VPSHUFD", src, src, evensFirst)
	x.store(dst, src)
}

func (x *x86) do(o op, dst, a, b vec) {
	x.op([...]string{add: "VADDPS", sub: "VSUBPS", mul: "VMULPS", div: "VDIVPS", maximum: "VMAXPS", minimum: "VMINPS",
		and: "VANDPS", addInt: "VPADDD", mulAdd: "VFMADD231PS"}[o], dst, a, b)
}

func (x *x86) apply(u unary, dst, a vec) {
	if u == toExponent {
		x.op("VPSLLD", dst, a, 23)
		return
	}
	x.op([...]string{move: "VMOVUPS", sqrt: "VSQRTPS", toFloat: "VCVTDQ2PS", toInt: "VCVTPS2DQ"}[u], dst, a)
}

func (x *x86) swap(dst, a vec, distance int) {
	order := map[int]int{1: 0xb1, 2: 0x4e, 4: 0xb1, 8: 0x4e}[distance]
	switch {
	case distance < 4:
		x.op("VPSHUFD", dst, a, order)
	case x.avx512():
		x.op("VSHUFF32X4", dst, a, a, order)
	default:
		x.op("VPERM2F128", dst, a, a, 1)
	}
}

func (x *x86) addScaled(sums, b vec, m mem) {
	x.splat(b+2, m)
	x.do(mulAdd, sums, b, b+2)
	x.do(mulAdd, sums+1, b+1, b+2)
}

func (x *x86) denseTile(codes, in, panel, ahead reg) func(line, j int) mem {
	if x.avx512() {
		return x.vnniTile(codes, in, panel, ahead)
	}
	return x.avx2Tile(codes, in, panel, ahead)
}

// spans runs through a tile's rows. Around each span it calls before and after, and within it products,
// for each row and each four inputs. It moves b on to the panel's tail.
func (x *x86) spans(codes, in, b, ahead reg, weights func(line, j int) mem, before func(), products func(sums, codes, weights vec), after func()) {
	const w, four vec = 12, 14
	x.scope(func() {
		lower := x.reg(codes)
		for range 3 {
			x.increase(lower, in)
		}
		x.loop(x.reg(in), span, func() {
			before()
			for step := range span / 4 {
				x.load(w, weights(1+step, 0))
				x.load(w+1, weights(1+step, 1))
				if step < 3*x.lanes/4 { // the next panel arrives over three tiles
					x.prefetch(at(ahead, step*line))
				}
				for r := range tileRows {
					index := []string{"", "(" + string(in) + "*1)", "(" + string(in) + "*2)"}[r%3]
					x.splat(four, fmt.Sprintf("%d(%s)%s", 4*step, []reg{codes, lower}[r/3], index))
					products(x.tile(r, 0), four, w)
				}
			}
			after()
			x.increase(codes, span)
			x.increase(lower, span)
			x.increase(b, spanBytes)
			x.increase(ahead, 3*x.lanes/4*line)
		})
	})
}

// vnniTile covers two panels, with a vector in each.
func (x *x86) vnniTile(codes, in, panel, ahead reg) func(line, j int) mem {
	b, second := x.reg(panel), x.panelBytes(in)
	weights := func(n, j int) mem { return mem{b, []reg{"", second}[j], n * line} }
	x.fill(0, 2*tileRows, x.constant(0))
	x.spans(codes, in, b, ahead, weights, func() {}, func(sums, codes, weights vec) {
		x.op("VPDPBUSD", sums, codes, weights)
		x.op("VPDPBUSD", sums+1, codes, weights+1)
	}, func() {})
	for v := range vec(2 * tileRows) {
		x.op("VPADDD", v, v, weights(0, int(v%2)))
	}
	return weights
}

// avx2Tile adds up a span in 16 bits, where it may wrap but must end in range, and the spans in 32 on the stack.
func (x *x86) avx2Tile(codes, in, panel, ahead reg) func(line, j int) mem {
	const sums, spare vec = 2 * tileRows, 15
	x.frame = x.bytes(sums + 1)
	b, totals := x.reg(panel), x.reg(reg("SP"))
	x.increase(totals, 31)
	x.op("ANDQ", totals, -32)
	weights := func(n, j int) mem { return at(b, n*line+32*j) }
	x.op("VPXOR", spare, spare, spare)
	for v := range sums {
		x.store(at(totals, x.bytes(v)), spare)
	}
	x.spans(codes, in, b, ahead, weights, func() {
		x.load(0, weights(0, 0))
		x.load(1, weights(0, 1))
		for v := vec(2); v < sums; v++ {
			x.apply(move, v, v%2)
		}
	}, func(sums, codes, weights vec) {
		x.op("VPMADDUBSW", spare, codes, weights)
		x.op("VPMADDUBSW", codes, codes, weights+1)
		x.op("VPADDW", sums, sums, spare)
		x.op("VPADDW", sums+1, sums+1, codes)
	}, func() {
		x.apply(move, spare, x.constant(0x00010001))
		for v := range sums {
			x.op("VPMADDWD", v, v, spare)
			x.op("VPADDD", v, v, at(totals, x.bytes(v)))
			x.store(at(totals, x.bytes(v)), v)
		}
	})
	return weights
}

// The byte multiplications take one unsigned side. AVX2 uses the query's magnitudes and moves its signs across.
// VNNI adds 128 to the other side, and takes off 128 times the query's sum.
func (x *x86) holdQuery(query reg) {
	const held, excess vec = 4, 3
	if !x.avx512() {
		for i := range vec(dimensions / 32) {
			x.op("VPABSB", held+i, at(query, x.bytes(i)))
		}
		return
	}
	x.fill(excess, 1, x.constant(0))
	x.fill(2, 1, x.constant(0x80808080))
	for i := range vec(dimensions / 64) {
		x.load(held+i, at(query, x.bytes(i)))
		x.op("VPDPBUSD", excess, vec(2), held+i)
	}
}

func (x *x86) dotQuery(query, other reg) {
	const sum, v, held, excess vec = 0, 1, 4, 3
	x.op("VXORPS", sum, sum, sum)
	for i := range vec(dimensions / x.bytes(1)) {
		x.load(v, at(other, x.bytes(i)))
		if x.avx512() {
			x.op("VXORPS", v, v, vec(2))
			x.op("VPDPBUSD", sum, v, held+i)
			continue
		}
		x.op("VPSIGNB", v, v, at(query, x.bytes(i)))
		x.op("VPMADDUBSW", v, held+i, v)
		x.op("VPMADDWD", v, v, x.constant(0x00010001))
		x.do(addInt, sum, sum, v)
	}
	if x.avx512() {
		x.op("VPSUBD", sum, sum, excess)
	}
}
