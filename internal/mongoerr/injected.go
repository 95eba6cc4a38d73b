package mongoerr

import "maps"

// No simulated part gives these codes. Tests inject them with a fail point, and clients print their names.
func init() {
	maps.Copy(names, map[Code]string{
		7:     "HostNotFound",
		89:    "NetworkTimeout",
		91:    "ShutdownInProgress",
		134:   "ReadConcernMajorityNotAvailableYet",
		189:   "PrimarySteppedDown",
		9001:  "SocketException",
		10107: "NotWritablePrimary",
		11600: "InterruptedAtShutdown",
		11602: "InterruptedDueToReplStateChange",
		13435: "NotPrimaryNoSecondaryOk",
		13436: "NotPrimaryOrSecondary",
	})
}
