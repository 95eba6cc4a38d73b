// Package report draws what a cluster did.
//
// Every picture gives each shard a lane of its own, so a chunk that migrates drops from one lane to
// another, and a hotspot is the one lane that is busy. Colour only repeats what position says.
//
// [KeySpace] and [Shards] show a collection as it is now. [HeatMap] and [Series] show a
// [workload.History]; [Queries], where a simulation's queries go; and [Ranking], the advisor's choice.
// Each returns a [Picture], which is both SVG and a few lines of text. [Show] picks the form that suits:
// SVG in a notebook, text in a terminal.
//
// [WriteSimulation] and the other Write functions each make one HTML page that loads nothing. It opens on what
// happened, why, and what to do, and draws the evidence with the same scripts as the live page of package live.
package report
