// Prints documents of many types for .ci/clients, exactly as mongoexport would print them.
for (let i = 0; i < 20000; i++) {
  console.log(JSON.stringify({
    _id: { $oid: ((i * 7919) % 20011).toString(16).padStart(24, "0") },
    at: { $date: new Date(Date.UTC(2001, 0, 1, 0, i, 0, 123)).toISOString() },
    small: i - 10000,
    large: 2 ** 40 + i,
    fraction: i + 0.25,
    price: { $numberDecimal: `${i}.10` },
    text: `naïve "${i}" 日本`,
    bytes: { $binary: { base64: Buffer.from(String(i)).toString("base64"), subType: "00" } },
    nested: { list: [i % 2 === 0, null, { least: { $minKey: 1 } }], none: [] },
  }));
}
