package expression

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	exprcompiler "github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/shamal-stream/shamal/internal/topology"
)

const (
	maxTextSize = 16 << 10
	// maxSize is for the terms of all of a bolt's expressions, and of their patterns.
	maxSize = 10_000
	noField = -1
)

// program is one expression, ready to run. Tasks share it.
type program struct {
	label string
	code  *vm.Program
	// copies is the slot of the field that is the whole expression, or noField.
	copies int
}

// operation is what an operator or a function does. It pays for its own work.
type operation func(e *evaluation, args []any) (any, error)

// compiler has the library parse an expression and run its control flow, and
// turns all else into calls of operations. What it does not know, it refuses.
//
// The library's checker and optimizer are left out: they do unmetered work, and
// walk the middle of a < b < c twice, which doubles with each level of nesting.
type compiler struct {
	config *conf.Config
	slots  map[string]int
	// bound and within are the names of the lets and of the loops around the node in hand.
	bound, within []string
	size          int
	// err is the first fault of the expression in hand.
	err *file.Error
	// unresolved is the fault of an expression that still names a secret.
	unresolved error
}

func newCompiler() *compiler {
	return &compiler{config: conf.CreateNew(), slots: map[string]int{}}
}

func (c *compiler) compile(label, text string) (*program, error) {
	if len(text) > maxTextSize {
		return nil, fmt.Errorf("the expression is %d bytes, and the limit is %d; shorten it, or use a module", len(text), maxTextSize)
	}
	clear(c.config.Functions)
	tree, err := parser.ParseWithConfig(text, c.config)
	if err != nil {
		return nil, err
	}
	p := &program{label: label, copies: noField}
	if name, ok := c.fieldName(tree.Node); ok {
		p.copies = c.slot(name)
	}
	c.err = nil
	if tree.Node = c.rewrite(tree.Node); c.err != nil {
		return nil, c.err.Bind(tree.Source)
	}
	p.code, err = exprcompiler.Compile(tree, c.config)
	return p, err
}

func (c *compiler) refuse(at ast.Node, format string, args ...any) ast.Node {
	if c.err == nil {
		c.err = &file.Error{Location: at.Location(), Message: fmt.Sprintf(format, args...)}
	}
	return &ast.NilNode{}
}

// grow reports whether there is still reason to go on.
func (c *compiler) grow(at ast.Node, terms int) bool {
	if c.size += terms; c.size > maxSize {
		c.refuse(at, "the bolt's expressions and patterns pass the limit of %d terms; simplify them, or use a module", maxSize)
	}
	return c.err == nil
}

// call makes a node that runs op on nodes that are already rewritten.
func (c *compiler) call(at ast.Node, op operation, args ...ast.Node) ast.Node {
	name := strconv.Itoa(len(c.config.Functions))
	c.config.Functions[name] = &builtin.Function{Name: name, Func: func(args ...any) (any, error) {
		return op(args[0].(*evaluation), args[1:])
	}}
	node := &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: append([]ast.Node{&ast.IdentifierNode{Value: "$env"}}, args...)}
	node.SetLocation(at.Location())
	return node
}

func (c *compiler) slot(name string) int {
	if _, ok := c.slots[name]; !ok {
		c.slots[name] = len(c.slots)
	}
	return c.slots[name]
}

// fieldName recognises name and $env["name"].
func (c *compiler) fieldName(node ast.Node) (string, bool) {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value, n.Value != "$env" && !slices.Contains(c.bound, n.Value)
	case *ast.MemberNode:
		base, isName := n.Node.(*ast.IdentifierNode)
		if key, isText := n.Property.(*ast.StringNode); isName && isText && base.Value == "$env" {
			return key.Value, true
		}
	}
	return "", false
}

func (c *compiler) rewriteAll(nodes ...ast.Node) []ast.Node {
	rewritten := make([]ast.Node, len(nodes))
	for i, node := range nodes {
		rewritten[i] = c.rewrite(node)
	}
	return rewritten
}

// rewrite makes new nodes, because the parser may share one between two parents.
func (c *compiler) rewrite(node ast.Node) ast.Node {
	if node == nil || !c.grow(node, 1) {
		return &ast.NilNode{}
	}
	if name, ok := c.fieldName(node); ok {
		slot := c.slot(name)
		return c.call(node, func(e *evaluation, _ []any) (any, error) { return e.field(slot) })
	}
	switch n := node.(type) {
	case *ast.NilNode, *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode, *ast.StringNode, *ast.ConstantNode:
		return node
	case *ast.IdentifierNode:
		if n.Value == "$env" {
			return c.refuse(n, `$env needs a field's name in quotes, as in $env["user id"]`)
		}
		return n
	case *ast.PointerNode:
		return c.pointer(n)
	case *ast.UnaryNode:
		return c.unary(n)
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.ChainNode: // a member of nil is nil, with or without ?.
		return c.rewrite(n.Node)
	case *ast.MemberNode:
		return c.call(n, member, c.rewriteAll(n.Node, n.Property)...)
	case *ast.SliceNode:
		return c.call(n, slice, c.rewriteAll(n.Node, n.From, n.To)...)
	case *ast.ConditionalNode:
		return &ast.ConditionalNode{Cond: c.condition(n.Cond), Exp1: c.rewrite(n.Exp1), Exp2: c.rewrite(n.Exp2)}
	case *ast.VariableDeclaratorNode:
		return c.let(n)
	case *ast.ArrayNode:
		return c.call(n, makeArray, c.rewriteAll(n.Nodes...)...)
	case *ast.MapNode:
		var parts []ast.Node
		for _, pair := range n.Pairs {
			parts = append(parts, pair.(*ast.PairNode).Key, pair.(*ast.PairNode).Value)
		}
		return c.call(n, makeMap, c.rewriteAll(parts...)...)
	case *ast.BuiltinNode:
		return c.function(n, n.Name, n.Arguments)
	case *ast.CallNode:
		if name, ok := n.Callee.(*ast.IdentifierNode); ok {
			return c.function(n, name.Value, n.Arguments)
		}
		return c.refuse(n, "values have no methods; use a function, such as upper(name) or formatDate(time, layout)")
	}
	return c.refuse(node, "this form is not supported; write one expression, with strings in plain quotes")
}

func (c *compiler) let(n *ast.VariableDeclaratorNode) ast.Node {
	if n.Name == "$env" {
		return c.refuse(n, "$env is taken; choose another name")
	}
	value := c.rewrite(n.Value)
	c.bound = append(c.bound, n.Name)
	body := c.rewrite(n.Expr)
	c.bound = c.bound[:len(c.bound)-1]
	return &ast.VariableDeclaratorNode{Name: n.Name, Value: value, Expr: body}
}

func (c *compiler) condition(node ast.Node) ast.Node {
	return c.call(node, func(_ *evaluation, args []any) (any, error) { return truth(args[0]) }, c.rewrite(node))
}

func (c *compiler) unary(n *ast.UnaryNode) ast.Node {
	if n.Operator == "-" || n.Operator == "+" {
		return c.call(n, sign(n.Operator), c.rewrite(n.Node))
	}
	return &ast.UnaryNode{Operator: n.Operator, Node: c.condition(n.Node)}
}

func (c *compiler) binary(n *ast.BinaryNode) ast.Node {
	switch n.Operator {
	case "and", "&&", "or", "||":
		return &ast.BinaryNode{Operator: n.Operator, Left: c.condition(n.Left), Right: c.condition(n.Right)}
	case "??":
		return &ast.BinaryNode{Operator: n.Operator, Left: c.rewrite(n.Left), Right: c.rewrite(n.Right)}
	case "matches":
		return c.matches(n)
	}
	op, ok := operators[n.Operator]
	if !ok {
		return c.refuse(n, "the operator %s is not supported", n.Operator)
	}
	return c.call(n, op, c.rewriteAll(n.Left, n.Right)...)
}

func (c *compiler) function(at ast.Node, name string, args []ast.Node) ast.Node {
	if _, ok := loops[name]; ok {
		return c.loop(at, name, args)
	}
	f, ok := functions[name]
	if !ok {
		names := slices.AppendSeq(slices.Collect(maps.Keys(functions)), maps.Keys(loops))
		slices.Sort(names)
		if near := topology.Suggest(name, names); near != "" {
			return c.refuse(at, "there is no function %.80q; did you mean %q?", name, near)
		}
		return c.refuse(at, "there is no function %.80q; docs/built-ins/expressions.md lists them", name)
	}
	if !f.takes(len(args)) {
		return c.refuse(at, "%s cannot take %d arguments; write %[1]s(%[3]s)", name, len(args), f.signature)
	}
	return c.call(at, f.checked(name), c.rewriteAll(args...)...)
}
