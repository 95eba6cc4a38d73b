# The plan after the audit. One cure is in a key: that of redemptions.
mongodb: "8.0"
shards: 3
collections:
  shop_*.customers: '{_id: "hashed"}'
  shop_*.carts: '{customer: "hashed"}'
  shop_*.orders: '{customer: 1, number: 1}'
  shop_*.shipments: '{customer: "hashed"}'
  shop_*.redemptions: '{_id: "hashed"}'
