package command

import (
	"slices"
	"strings"

	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

var commands = map[string]command{
	"hello":            hello,
	"isMaster":         hello,
	"ping":             constant(nil),
	"isdbgrid":         constant(object{}.Count("isdbgrid", 1).Text("hostname", configserver.HostName)),
	"buildInfo":        buildInfo,
	"connectionStatus": connectionStatus,
	"getLog":           admin(getLog),
	"getParameter":     admin(getParameter),

	"endSessions":              endSessions,
	"refreshSessions":          refreshSessions,
	"startSession":             startSession,
	"killSessions":             killSessions,
	"killAllSessions":          killAllSessions,
	"killAllSessionsByPattern": killAllSessionsByPattern,
	"commitTransaction":        admin(commitTransaction),
	"abortTransaction":         admin(abortTransaction),

	"setParameter": admin(setParameter),
	"hostInfo":     hostInfo,
	"currentOp":    admin(currentOp),
	"killOp":       admin(killOp),

	"find":          explainable(find),
	"count":         explainable(count),
	"distinct":      explainable(distinct),
	"aggregate":     explainable(aggregate),
	"getMore":       getMore,
	"killCursors":   killCursors,
	"insert":        retryable(insert),
	"update":        retryable(explainable(update)),
	"delete":        retryable(explainable(remove)),
	"bulkWrite":     admin(retryable(bulkWrite)),
	"findAndModify": retryable(explainable(findAndModify)),

	"create":           create,
	"collMod":          collMod,
	"renameCollection": admin(renameCollection),
	"drop":             drop,
	"dropDatabase":     dropDatabase,
	"createIndexes":    createIndexes,
	"dropIndexes":      dropIndexes,
	"listIndexes":      listIndexes,
	"listCollections":  listCollections,
	"listDatabases":    admin(listDatabases),
	"collStats":        collStats,
	"dbStats":          dbStats,
	"dataSize":         dataSize,

	"enableSharding":           admin(enableSharding),
	"movePrimary":              admin(movePrimary),
	"shardCollection":          admin(shardCollection),
	"refineCollectionShardKey": admin(refineCollectionShardKey),
	"reshardCollection":        admin(reshardCollection),
	"abortReshardCollection":   admin(endResharding),
	"commitReshardCollection":  admin(endResharding),
	"moveCollection":           admin(moveCollection),
	"unshardCollection":        admin(unshardCollection),
	"mergeAllChunksOnShard":    admin(mergeAllChunksOnShard),
	"setAllowMigrations":       admin(setAllowMigrations),
	"getShardVersion":          admin(getShardVersion),
	"checkMetadataConsistency": checkMetadataConsistency,
	"splitVector":              splitVector,
	"filemd5":                  filemd5,
	"split":                    admin(split),
	"mergeChunks":              admin(mergeChunks),
	"moveChunk":                admin(moveChunk),
	"moveRange":                admin(moveRange),
	"clearJumboFlag":           admin(clearJumboFlag),
	"analyzeShardKey":          admin(analyzeShardKey),

	"listShards":                   admin(listShards),
	"addShard":                     admin(addShard),
	"removeShard":                  admin(removeShard),
	"addShardToZone":               admin(addShardToZone),
	"removeShardFromZone":          admin(removeShardFromZone),
	"updateZoneKeyRange":           admin(updateZoneKeyRange),
	"balancerStart":                admin(balancerStart),
	"balancerStop":                 admin(balancerStop),
	"balancerStatus":               admin(balancerStatus),
	"balancerCollectionStatus":     admin(balancerCollectionStatus),
	"configureCollectionBalancing": admin(configureCollectionBalancing),
	"flushRouterConfig":            admin(flushRouterConfig),

	"shardariumAdvance": admin(advance),
	"shardariumSettle":  admin(settle),
	"shardariumStop":    admin(switchMembers(false)),
	"shardariumStart":   admin(switchMembers(true)),
	"shardariumAudit":   admin(auditReport),
}

// canonicalName also takes a name in lower case, as older tools spell many of them.
func canonicalName(name string) string {
	if commands[name] != nil {
		return name
	}
	for known := range commands {
		if strings.ToLower(known) == name {
			return known
		}
	}
	return name
}

func lookUp(name string) command {
	if c := commands[name]; c != nil {
		return c
	}
	return unknown
}

func unknown(r *request) action {
	if slices.Contains(authenticationCommands, r.name) {
		r.Fail(mongoerr.Unsupported("authentication"))
		return nil
	}
	r.Err = mongoerr.New(mongoerr.CommandNotFound, "the command %q is not supported by Shardarium", r.Owner)
	return nil
}

// authenticationCommands get a refusal that says what is missing.
var authenticationCommands = []string{"authenticate", "saslStart"}

// These read the table of commands, so the table cannot name them where it is declared.
func init() {
	commands["serverStatus"] = serverStatus
	commands["listCommands"] = listCommands
	commands["explain"] = explain
	commands["configureFailPoint"] = admin(configureFailPoint)
}
