package expression

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"
)

var (
	errOverflow = errors.New("the result does not fit in 64 bits; use float() if it need not be exact")
	errByZero   = errors.New("division by zero")
)

func asFloat(value any) (float64, bool) {
	switch v := value.(type) {
	case int:
		return float64(v), true
	case uint64:
		return float64(v), true
	case float64:
		return v, true
	}
	return 0, false
}

func asBig(value any) *big.Int {
	if n, ok := value.(uint64); ok {
		return new(big.Int).SetUint64(n)
	}
	return big.NewInt(int64(value.(int)))
}

func fromBig(n *big.Int) (any, error) {
	switch {
	case n.IsInt64():
		return int(n.Int64()), nil
	case n.IsUint64():
		return n.Uint64(), nil
	}
	return nil, errOverflow
}

// arithmetic is the library's, except that it fails where that would wrap around.
func (e *evaluation) arithmetic(operator string, a, b any) (any, error) {
	x, isNumber := asFloat(a)
	y, alsoNumber := asFloat(b)
	if !isNumber || !alsoNumber {
		return e.otherArithmetic(operator, a, b)
	}
	var result float64
	switch {
	case y == 0 && (operator == "/" || operator == "%"):
		return nil, errByZero
	case operator == "/":
		return x / y, nil
	case operator == "**":
		return math.Pow(x, y), nil
	case operator == "+":
		result = x + y
	case operator == "-":
		result = x - y
	case operator == "*":
		result = x * y
	case typeName(a) == "float" || typeName(b) == "float":
		return nil, errors.New("% needs whole numbers; convert with int()")
	default:
		if n, ok := a.(int); ok && math.Abs(y) < 1<<53 {
			return n % int(y), nil
		}
		return fromBig(new(big.Int).Rem(asBig(a), asBig(b)))
	}
	if typeName(a) == "float" || typeName(b) == "float" {
		return result, nil
	}
	if max(math.Abs(x), math.Abs(y), math.Abs(result)) < 1<<53 { // a float holds all three exactly
		return int(result), nil
	}
	switch n := asBig(a); operator {
	case "+":
		return fromBig(n.Add(n, asBig(b)))
	case "-":
		return fromBig(n.Sub(n, asBig(b)))
	default:
		return fromBig(n.Mul(n, asBig(b)))
	}
}

func (e *evaluation) otherArithmetic(operator string, a, b any) (any, error) {
	switch typeName(a) + operator + typeName(b) {
	case "string+string":
		if err := e.spend(0, len(a.(string))+len(b.(string))); err != nil {
			return nil, err
		}
		return a.(string) + b.(string), nil
	case "time-time":
		return a.(time.Time).Sub(b.(time.Time)), nil
	case "time+duration":
		return a.(time.Time).Add(b.(time.Duration)), nil
	case "duration+time":
		return b.(time.Time).Add(a.(time.Duration)), nil
	case "time-duration":
		return a.(time.Time).Add(-b.(time.Duration)), nil
	case "duration/duration":
		return e.arithmetic(operator, nanoseconds(a), nanoseconds(b))
	case "duration+duration", "duration-duration", "duration*int", "int*duration":
		result, err := e.arithmetic(operator, nanoseconds(a), nanoseconds(b))
		if n, ok := result.(int); ok {
			return time.Duration(n), nil
		}
		return nil, cmp.Or(err, errOverflow)
	}
	return nil, fmt.Errorf("cannot work out %s %s %s%s", typeName(a), operator, typeName(b), hint(a, b))
}

func nanoseconds(value any) any {
	if d, ok := value.(time.Duration); ok {
		return int(d)
	}
	return value
}

func sign(operator string) operation {
	factor := 1
	if operator == "-" {
		factor = -1
	}
	return func(e *evaluation, args []any) (any, error) { return e.arithmetic("*", factor, args[0]) }
}

// compareNumbers is exact, where the library rounds large integers or takes them for negative.
func compareNumbers(a, b any) (sign int, ok bool) {
	x, isNumber := asFloat(a)
	y, alsoNumber := asFloat(b)
	if !isNumber || !alsoNumber || x != y || math.Abs(x) < 1<<53 || math.IsInf(x, 0) {
		return cmp.Compare(x, y), isNumber && alsoNumber
	}
	exact := func(value any) *big.Float {
		if f, ok := value.(float64); ok {
			return big.NewFloat(f)
		}
		return new(big.Float).SetInt(asBig(value))
	}
	return exact(a).Cmp(exact(b)), true
}
