package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
)

// form is what the encoding of a value needs to know of its column's type.
type form struct {
	// base is the type, or an array's element type, under any domains.
	base  uint32
	array bool
}

// These types have the same OID in every server.
const (
	byteaType       = 17
	jsonType        = 114
	dateType        = 1082
	timestampType   = 1114
	timestampTZType = 1184
	jsonbType       = 3802
)

func (f form) isJSON() bool { return f.base == jsonType || f.base == jsonbType }

func (f form) isTime() bool {
	return f.base == dateType || f.base == timestampType || f.base == timestampTZType
}

const formsQuery = `WITH RECURSIVE layer(place, depth, type, is_array) AS (
	SELECT place, 0, type, false FROM pg_catalog.unnest($1::pg_catalog.oid[]) WITH ORDINALITY AS given(type, place)
	UNION ALL
	SELECT place, depth + 1, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, is_array OR typtype <> 'd'
	FROM layer JOIN pg_catalog.pg_type t ON t.oid = layer.type
	WHERE typtype = 'd' OR typinput = 'pg_catalog.array_in'::pg_catalog.regproc
) SELECT DISTINCT ON (place) type, is_array FROM layer ORDER BY place, depth DESC`

// learnForms asks the server only when the parameters' types have changed.
func (s *session) learnForms(ctx context.Context, oids []uint32) error {
	if slices.Equal(oids, s.oids) {
		return nil
	}
	list := []byte{'{'}
	for _, oid := range oids {
		list = fmt.Appendf(list, "%d,", oid)
	}
	list[len(list)-1] = '}'
	result := s.ExecParams(ctx, formsQuery, [][]byte{list}, nil, nil, nil).Read()
	if result.Err != nil {
		return result.Err
	}
	if len(result.Rows) != len(oids) {
		return errStrangeAnswer
	}
	forms := make([]form, len(oids))
	for i, row := range result.Rows {
		if len(row) != 2 {
			return errStrangeAnswer
		}
		base, err := strconv.ParseUint(string(row[0]), 10, 32)
		if err != nil {
			return errStrangeAnswer
		}
		forms[i] = form{base: uint32(base), array: string(row[1]) == "t"}
	}
	s.oids, s.forms = oids, forms
	return nil
}
