package expression

import (
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"
)

// loopForm is a function that evaluates its second argument for each item of an array.
type loopForm struct {
	// tests says that the second argument is a condition.
	tests bool
	// finish, if set, takes the array, what the second argument gave for each item, and any third argument.
	finish operation
}

var loops = map[string]loopForm{
	"all": {tests: true}, "any": {tests: true}, "none": {tests: true}, "one": {tests: true}, "count": {tests: true}, "filter": {tests: true},
	"find": {tests: true}, "findIndex": {tests: true}, "findLast": {tests: true}, "findLastIndex": {tests: true},
	"map": {}, "reduce": {}, "sum": {finish: sum}, "sortBy": {finish: sortBy}, "groupBy": {finish: groupBy},
}

func (c *compiler) pointer(n *ast.PointerNode) ast.Node {
	if len(c.within) == 0 || n.Name != "" && n.Name != "index" && (n.Name != "acc" || c.within[len(c.within)-1] != "reduce") {
		return c.refuse(n, "#%.80s means nothing here; a loop has # and #index, and reduce has #acc too", n.Name)
	}
	return n
}

// loop charges each turn for the terms of its body, which the library does not.
func (c *compiler) loop(at ast.Node, name string, args []ast.Node) ast.Node {
	form, body := loops[name], ast.Node(&ast.PointerNode{})
	if len(args) == 0 || len(args) > 3 || len(args) == 3 && name != "reduce" && name != "sortBy" {
		return c.refuse(at, "%s cannot take %d arguments; give it an array, and an expression in which # is the item", name, len(args))
	}
	if len(args) > 1 {
		if body = args[1]; isPredicate(body) {
			body = body.(*ast.PredicateNode).Node
		}
	}
	array := c.call(at, loopOver(name), c.rewrite(args[0]))
	rest := c.rewriteAll(args[min(2, len(args)):]...)

	before := c.size
	c.within = append(c.within, name)
	if form.tests {
		body = c.condition(body)
	} else {
		body = c.rewrite(body)
	}
	c.within = c.within[:len(c.within)-1]
	terms, memory := c.size-before, 0
	if form.finish != nil || name == "map" || name == "filter" {
		memory = itemSize
	}
	body = c.call(at, func(e *evaluation, args []any) (any, error) { return args[0], e.spend(terms, memory) }, body)

	if form.finish == nil {
		node := &ast.BuiltinNode{Name: name, Arguments: append([]ast.Node{array, body}, rest...)}
		node.SetLocation(at.Location())
		return node
	}
	items := &ast.IdentifierNode{Value: "#items"} // no let can have this name
	results := &ast.BuiltinNode{Name: "map", Arguments: []ast.Node{items, body}}
	return &ast.VariableDeclaratorNode{Name: items.Value, Value: array, Expr: c.call(at, form.finish, append([]ast.Node{items, results}, rest...)...)}
}

func isPredicate(node ast.Node) bool {
	_, ok := node.(*ast.PredicateNode)
	return ok
}

func loopOver(name string) operation {
	return func(e *evaluation, args []any) (any, error) {
		if _, ok := args[0].([]any); !ok {
			return nil, fmt.Errorf("%s needs an array, not %s%s", name, typeName(args[0]), hint(args[0]))
		}
		return args[0], e.spend(0, loopSize)
	}
}

func sum(e *evaluation, args []any) (total any, err error) {
	total = 0
	for _, term := range args[1].([]any) {
		if total, err = e.arithmetic("+", total, term); err != nil {
			return nil, err
		}
	}
	return total, nil
}

func sortBy(e *evaluation, args []any) (_ any, err error) {
	items, keys, direction := args[0].([]any), args[1].([]any), 1
	if len(args) > 2 {
		if order, _ := args[2].(string); order == "desc" {
			direction = -1
		} else if order != "asc" {
			return nil, fmt.Errorf(`the order must be "asc" or "desc"`)
		}
	}
	if err := e.spend(0, len(items)*itemSize); err != nil {
		return nil, err
	}
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) (sign int) {
		if err == nil {
			sign, err = e.compare(keys[a], keys[b])
		}
		if sign == 0 {
			return a - b
		}
		return sign * direction
	})
	sorted := make([]any, len(items))
	for i, from := range order {
		sorted[i] = items[from]
	}
	return sorted, err
}

func groupBy(e *evaluation, args []any) (any, error) {
	groups := map[string]any{}
	for i, item := range args[0].([]any) {
		key, err := e.text(args[1].([]any)[i])
		if err == nil {
			err = e.spend(len(key)/bytesPerStep, entrySize+itemSize)
		}
		if err != nil {
			return nil, err
		}
		group, _ := groups[key].([]any)
		groups[key] = append(group, item)
	}
	return groups, e.spend(0, mapSize)
}
