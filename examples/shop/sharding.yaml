# How the shop plans to shard. Each test makes a database of its own, hence the wildcard.
mongodb: "8.0"
shards: 3
collections:
  shop_*.customers: '{_id: "hashed"}'
  shop_*.carts: '{customer: "hashed"}'
  shop_*.orders: '{customer: 1, number: 1}'
  shop_*.shipments: '{customer: "hashed"}'
  shop_*.redemptions: '{customer: 1}'
