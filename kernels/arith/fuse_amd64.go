package arith

// opMulAdd gives a×b + c, and rounds the product too.
const opMulAdd opcode = "mulAdd"

// fuse joins instructions where one vector routine does the work of several,
// which saves passes over registers. A sum takes in a product, and either takes
// in the widening of its first operand. What that leaves unused is never run.
func fuse(list []instruction) {
	uses := make([]int, len(list))
	for _, in := range list {
		for _, arg := range in.args[:in.arity] {
			uses[arg]++
		}
	}
	for i, in := range list {
		if in.op == opAdd || in.op == opMul {
			list[i] = bestFusion(list, uses, in)
		}
	}
}

// bestFusion returns the instruction that takes in most, for a sum or a product.
func bestFusion(list []instruction, uses []int, in instruction) instruction {
	best := in
	for side, at := range in.args[:2] {
		first, other := list[at], in.args[1-side]
		if first.to != in.to {
			continue
		}
		next := instruction{form: form{in.op, first.from, in.to}, args: [3]int{first.args[0], other}, arity: 2}
		product := in.op == opAdd && first.op == opMul && uses[at] == 1
		if product {
			next.op, next.args, next.arity = opMulAdd, [3]int{first.args[0], first.args[1], other}, 3
		}
		if (product || first.op == opConvert && best == in) && vectorRoutine(next.form) != nil {
			best = next
		}
	}
	return best
}
