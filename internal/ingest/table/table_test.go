package table

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func read(text string) (string, []string, error) {
	var docs []string
	notes, err := Read(context.Background(), input.Text(strings.NewReader(text)), func(batch []bson.Raw) {
		for _, doc := range batch {
			docs = append(docs, rawbson.FormatDocument(doc))
		}
	})
	return strings.Join(docs, " "), notes, err
}

func TestLayouts(t *testing.T) {
	for _, text := range []string{
		"a,b,c\nx,1.5,2\ny,2.5,3",
		"a,b,c\r\n\r\nx,1.5,2\r\n,,\r\ny,2.5,3\r\n",
		"a,b,c\rx,1.5,2\ry,2.5,3\r",
		"a;b;c\nx;1,5;2\ny;2,5;3\n",
		"sep=;\na;b;c\nx;1,5;2\ny;2,5;3\n",
		"a\tb\tc\nx\t1.5\t2\ny\t2.5\t3\n",
		"a | b | c\n--|---|--\nx | 1.5 | 2\ny | 2.5 | 3\n",
		"a, b, c\nx, \"1.5\", 2\ny, 2.5, 3\n",
		"a,b,c,\nx,1.5,2,\ny,2.5,3,\n",
		",a,b,c\n,x,1.5,2\n,y,2.5,3\n",
		"Parcels,,\n,,\na,b,c\nx,1.5,2\ny,2.5,3\n",
		"Parcels, by weight\n\na;b;c\nx;1,5;2\ny;2,5;3\n",
		"# made by hand, on Monday, at home\na,b,c\nx,1.5,2\ny,2.5,3\n",
		"```csv\na,b,c\nx,1.5,2\ny,2.5,3\n```\n",
		"a,b,c\nx,1.5,2\na,b,c\ny,2.5,3\n",
	} {
		got, _, err := read(text)
		require.NoError(t, err, text)
		assert.Equal(t, `{a: "x", b: 1.5, c: 2} {a: "y", b: 2.5, c: 3}`, got, text)
	}
}

// table makes a table of one column, from a header and cells parted by semicolons.
func table(cells string) string { return `"` + strings.ReplaceAll(cells, ";", "\"\n\"") + `"` }

func TestAColumnDecidesItsType(t *testing.T) {
	for cells, want := range map[string]string{
		"v;90210;01234":              `{v: "90210"} {v: "01234"}`,
		"v;+4930123456":              `{v: "+4930123456"}`,
		"v;1;99999999999999999999":   `{v: "1"} {v: "99999999999999999999"}`,
		"v;12E3;45E6":                `{v: "12E3"} {v: "45E6"}`,
		"v;1.2.10;1.3.11":            `{v: "1.2.10"} {v: "1.3.11"}`,
		"v;NA;DE; x ":                `{v: "NA"} {v: "DE"} {v: " x "}`,
		"v;NA;7":                     `{v: null} {v: 7}`,
		"v;0.5;-inf":                 `{v: 0.5} {v: -Infinity}`,
		"v;TRUE;false":               `{v: true} {v: false}`,
		"v;1,234;1,234,567":          `{v: 1234} {v: 1234567}`,
		"v;1.234,5;0,25":             `{v: 1234.5} {v: 0.25}`,
		"v;1.234":                    `{v: 1.234}`,
		"v;1 234;1'234;12,34,567":    `{v: 1234} {v: 1234} {v: 1234567}`,
		"v;−5;(5);+5":                `{v: -5} {v: -5} {v: 5}`,
		"v;9007199254740993;0.5":     `{v: 9007199254740993} {v: 0.5}`,
		"v.string();12":              `{v: "12"}`,
		"v.int64();1,234;1.234":      `{v: 1234} {v: 1234}`,
		"v.double();1,234;1.234":     `{v: 1.234} {v: 1.234}`,
		"v.auto();12;x;007;[1]":      `{v: 12} {v: "x"} {v: "007"} {v: [1]}`,
		"v;01/02/2024;13/02/2024":    `{v: ISODate("2024-02-01T00:00:00Z")} {v: ISODate("2024-02-13T00:00:00Z")}`,
		"v;01/02/2024;02/13/2024":    `{v: ISODate("2024-01-02T00:00:00Z")} {v: ISODate("2024-02-13T00:00:00Z")}`,
		"v.date(2/1/2006);01/02/24":  `{v: ISODate("2024-02-01T00:00:00Z")}`,
		"v.date(20060102);20240201":  `{v: ISODate("2024-02-01T00:00:00Z")}`,
		"No.;1":                      `{"No.": 1}`,
		"v;[draft];{not JSON};[1],2": `{v: "[draft]"} {v: "{not JSON}"} {v: "[1],2"}`,
	} {
		got, _, err := read(table(cells))
		require.NoError(t, err, cells)
		assert.Equal(t, want, got, cells)
	}
}

func TestSpellingsOfOneMoment(t *testing.T) {
	for _, cell := range []string{
		"2024-01-31T13:05:00.000Z", "2024-01-31 13:05", "2024/1/31 13:05:00 UTC", "2024-01-31 14:05:00+01", "2024-01-31T07:35:00-0530",
		"1/31/24 1:05 PM", "31.01.2024 13:05", "31-Jan-2024 13:05:00", "January 31st, 2024 at 1:05pm", "Wed, 31 Jan 2024 13:05:00 GMT",
	} {
		got, _, err := read(table("v;" + cell))
		require.NoError(t, err, cell)
		assert.Equal(t, `{v: ISODate("2024-01-31T13:05:00Z")}`, got, cell)
	}
}

func TestDottedHeadersAndEmptyCells(t *testing.T) {
	got, _, err := read("a.x,b,a.y.z\n1,2,3\n,2,\n")
	require.NoError(t, err)
	assert.Equal(t, "{a: {x: 1, y: {z: 3}}, b: 2} {b: 2}", got)
}

func TestHeadersAsOtherToolsWriteThem(t *testing.T) {
	const hex = "6774858047f2df0a60000001"
	for _, test := range []struct{ text, want, note string }{
		{"items[1].sku,items[0].sku,n\nb,a,1\n,c,2\n,,3", `{items: [{sku: "a"}, {sku: "b"}], n: 1} {items: [{sku: "c"}], n: 2} {n: 3}`, ""},
		{"m[0][0],m[0][1],m\n1,2,\n,,[]", `{m: [[1, 2]]} {m: []}`, ""},
		{"v[0],v.x\n1,\n,2", `{v: [1]} {v: {x: 2}}`, ""},
		{"tags.0,tags.1\nx,y", `{tags: ["x", "y"]}`, "tags was read as an array"},
		{"sales.2023,sales.2024\n1,2", `{sales: {"2023": 1, "2024": 2}}`, ""},
		{"addr,addr.city,n\n,Rome,1\nnull,,2\nunknown,,3", `{addr: {city: "Rome"}, n: 1} {addr: null, n: 2} {addr: "unknown", n: 3}`, ""},
		{"Weight [kg],Bill to.Zip code\n1,2", `{"Weight [kg]": 1, "Bill to": {"Zip code": 2}}`, ""},
		{"No. of items,Sum (incl.VAT),pm2.5\n1,2,3", `{"No. of items": 1, "Sum (incl.VAT)": 2, "pm2.5": 3}`, "read as one field"},
		{",a,b\n0,1,x\n1,2,y", `{a: 1, b: "x"} {a: 2, b: "y"}`, "first column has no name"},
		{"\"\",\"a\"\n\"1\",5", `{a: 5}`, "first column has no name"},
		{"Unnamed: 0,a\n0,5", `{a: 5}`, "first column has no name"},
		{"v\n" + hex, `{v: ObjectId("` + hex + `")}`, "v was read as ObjectIds"},
		{"v\n" + hex + "\nguest", `{v: "` + hex + `"} {v: "guest"}`, ""},
		{"_id.$oid,n.$numberLong\n" + hex + ",5", `{_id: ObjectId("` + hex + `"), n: 5}`, "_id was read as ObjectIds"},
		{"v.string()\n" + hex, `{v: "` + hex + `"}`, ""},
		{"v\n123456789012345678901234", `{v: "123456789012345678901234"}`, "v is kept as text"},
		{"v\n1.50\n2.25\n3\n3.00", `{v: 1.5} {v: 2.25} {v: 3} {v: 3}`, ""},
	} {
		got, notes, err := read(test.text)
		require.NoError(t, err, test.text)
		assert.Equal(t, test.want, got, test.text)
		assert.Contains(t, strings.Join(notes, " "), test.note, test.text)
		assert.Equal(t, test.note == "", len(notes) == 0, test.text)
	}
}

func TestALateCellStillDecides(t *testing.T) {
	got, notes, err := read("zip\n" + strings.Repeat("90210\n", 20_000) + "01234\n")
	require.NoError(t, err)
	assert.True(t, strings.HasPrefix(got, `{zip: "90210"}`))
	assert.Equal(t, []string{`zip is kept as text, since a number would change "01234" on line 20002.`}, notes)
}

func TestDoubtsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		table("v;01/01/2024;01/02/2024"): `line 3: "01/02/2024" in v may have the month or the day first`,
		table("v;12;1,234"):              `line 3: "1,234" in v may have a decimal mark`,
		"a;v\nx;1.234\n":                 `line 2: "1.234" in v may have a decimal mark`,
		table("v;1;2;3;Total"):           `line 5: "Total" is no number`,
		table("v;2024-02-27;2024-02-28;2024-02-29;2024-02-30"): `line 5: "2024-02-30" is no date`,
		table("v.int32();1.5"):                                 `line 2: "1.5" does not have the type`,
		table("v.binary(hex);00"):                              "binary() is not supported",
		"a,b,c\n1,2,3\n4,5,6\n7,8":                             `line 4: the row "7,8" has 2 cells`,
		"a,b\n1,2\n3,4\n5,6,7\n":                               `line 4: the row "5,6,7" has 3 cells`,
		"a,b\n1,2\n3,\"4\n5,6\n":                               "line 3: ",
		"x,1\ny,2\n":                                           `line 1: "1" is a value`,
		"a,,b\n0,1,2\n":                                        `line 2: "1" is in column 2, which has no name`,
		"a,a.b\n1,2\n":                                         `line 2: two columns give the field "a"`,
		"a,a\n1,2\n":                                           `line 1: two columns give the field "a"`,
		table("v;1.10;1.2;1.1"):                                `line 4: "1.10" and "1.1" in v are one number`,
		"a,b\n1,caf\xe9\n":                                     "line 2: the text is not UTF-8",
	} {
		_, _, err := read(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestASpoolSpillsToAFileAndRemovesIt(t *testing.T) {
	var s spool
	for _, part := range []string{strings.Repeat("x", spoolMemory), "end"} {
		_, err := s.Write([]byte(part))
		require.NoError(t, err)
	}
	r, err := s.reader()
	require.NoError(t, err)
	_, err = io.CopyN(io.Discard, r, spoolMemory-1)
	require.NoError(t, err)
	rest, err := io.ReadAll(r)
	require.NoError(t, err)
	assert.Equal(t, "xend", string(rest))
	s.discard()
	assert.NoFileExists(t, s.file.Name())
}
