# A sample of version 1 of the format. Every later Shardarium must read it, so never change it.
version: 1
mongodb: "7.0"
shards: 3
collections:
  shop.orders: '{customerId: 1, createdAt: 1}'
  test_*.events: '{tenant: "hashed"}'
  "*.log_*": {day: 1, host: hashed}
  shop.log_errors: unsharded
  shop.users:
    key: '{region: 1, email: 1}'
    unique: true
    zones:
      - {name: EU, shards: [shard0], min: {region: EU}, max: {region: EV}}
      - name: US
        shards: [shard1, shard2]
        min: '{region: "US"}'
        max: '{region: "US", email: MaxKey}'
