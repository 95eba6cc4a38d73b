// Package splitmix turns a counter into numbers that look random and are the same on every run.
package splitmix

// Scramble is the SplitMix64 step: one to one, with neighbours sent far apart.
func Scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
