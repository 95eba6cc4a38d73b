package sample

import (
	"math"
	"slices"
)

// A value's rate is how often it would be drawn, on average, by samples like this one. Its count in
// this sample is a Poisson draw from that rate, so small counts mislead: the highest of many are the luckiest.
//
// The counts are therefore explained together, by as few groups of equal values as will do. A value
// then gets the rate of the group that it most likely belongs to.

// Counts above this are taken at face value. Luck is under a third of them.
const maxLuckyCount = 100

// A group is added only if it raises the log-likelihood of the counts by so much.
// Chance does that about once in 200 samples, and once in 30.
const (
	convincingGain = 4.5
	suggestiveGain = 2.5
)

const maxGroups = 7

// A tally says that so many values were each seen count times.
type tally struct{ count, values float64 }

// A group is some values of one rate. Its share is of the values that were seen.
type group struct{ rate, share float64 }

// A rateEstimate is the rate of the values with some count, and how many values it rests on.
type rateEstimate struct{ rate, values float64 }

// rates has an estimate for each count up to maxLuckyCount.
type rates [maxLuckyCount + 1]rateEstimate

// estimateRates returns what the counts show convincingly, and what they merely suggest.
// seen has, for each count, the number of values that were seen so often.
func estimateRates(seen *[maxLuckyCount + 1]int) (convincing, suggestive *rates) {
	var tallies []tally
	for count, values := range seen {
		if values > 0 {
			tallies = append(tallies, tally{float64(count), float64(values)})
		}
	}
	if len(tallies) == 0 {
		return &rates{}, &rates{}
	}
	groups, likelihood := refine([]group{{rate: tallies[len(tallies)-1].count, share: 1}}, tallies)
	for len(groups) < min(maxGroups, len(tallies)) {
		more, better := refine(withBestNewGroup(groups, tallies), tallies)
		if better-likelihood < convincingGain && convincing == nil {
			convincing = assign(groups, tallies)
		}
		if better-likelihood < suggestiveGain {
			break
		}
		groups, likelihood = more, better
	}
	suggestive = assign(groups, tallies)
	if convincing == nil {
		convincing = suggestive
	}
	return convincing, suggestive
}

// chanceOf returns the probability that a value of some rate is seen count times, given that it is seen.
func chanceOf(count, rate float64) float64 {
	const least = 1e-300 // keeps its logarithm finite
	logFactorial, _ := math.Lgamma(count + 1)
	return max(math.Exp(count*math.Log(rate)-logFactorial)/math.Expm1(rate), least)
}

func chanceInAny(count float64, groups []group) (chance float64) {
	for _, g := range groups {
		chance += g.share * chanceOf(count, g.rate)
	}
	return chance
}

// withBestNewGroup tries rates and shares on a coarse grid, and adds the group that explains most.
func withBestNewGroup(groups []group, tallies []tally) []group {
	var values float64
	before := make([]float64, len(tallies))
	for i, t := range tallies {
		values += t.values
		before[i] = chanceInAny(t.count, groups)
	}
	var best group
	bestLikelihood := math.Inf(-1)
	chances := make([]float64, len(tallies))
	for rate := 0.01; rate < 1.3*maxLuckyCount; rate *= 1.3 {
		for i, t := range tallies {
			chances[i] = chanceOf(t.count, rate)
		}
		for share := 0.5 / values; share < 1; share *= 3 {
			var likelihood float64
			for i, t := range tallies {
				likelihood += t.values * math.Log((1-share)*before[i]+share*chances[i])
			}
			if likelihood > bestLikelihood {
				best, bestLikelihood = group{rate, share}, likelihood
			}
		}
	}
	groups = slices.Clone(groups)
	for i := range groups {
		groups[i].share *= 1 - best.share
	}
	return append(groups, best)
}

// refine fits the groups to the tallies by expectation and maximisation, and returns their log-likelihood.
func refine(groups []group, tallies []tally) ([]group, float64) {
	const (
		maxRounds = 200
		settled   = 0.005
	)
	previous := math.Inf(-1)
	for round := 0; ; round++ {
		var likelihood, total float64
		var chances, values, draws [maxGroups]float64
		for _, t := range tallies {
			var inAny float64
			for i, g := range groups {
				chances[i] = g.share * chanceOf(t.count, g.rate)
				inAny += chances[i]
			}
			for i := range groups {
				members := t.values * chances[i] / inAny
				values[i] += members
				draws[i] += members * t.count
			}
			likelihood += t.values * math.Log(inAny)
			total += t.values
		}
		if round == maxRounds || likelihood-previous < settled {
			return groups, likelihood
		}
		previous = likelihood
		for i := range groups {
			if values[i] > 0 {
				groups[i] = group{rateBehind(draws[i] / values[i]), values[i] / total}
			}
		}
	}
}

// rateBehind returns the rate at which the values that are seen at all are seen mean times.
// It solves rate = mean·(1 - e^-rate) by Newton's method.
func rateBehind(mean float64) float64 {
	const least = 1e-12
	if mean-1 < 1e-6 {
		return max(2*(mean-1), least)
	}
	rate := mean
	for step := rate; step > 1e-6*rate; rate -= step {
		step = (rate + mean*math.Expm1(-rate)) / (1 - mean*math.Exp(-rate))
	}
	return rate
}

// assign gives each count the rate of its likeliest group.
func assign(groups []group, tallies []tally) *rates {
	var members [maxGroups]float64
	likeliest := make([]int, len(tallies))
	for i, t := range tallies {
		var best float64
		for j, g := range groups {
			if chance := g.share * chanceOf(t.count, g.rate); chance > best {
				likeliest[i], best = j, chance
			}
		}
		members[likeliest[i]] += t.values
	}
	var r rates
	for i, t := range tallies {
		r[int(t.count)] = rateEstimate{groups[likeliest[i]].rate, members[likeliest[i]]}
	}
	return &r
}

func (r *rates) of(count int) rateEstimate {
	if count > maxLuckyCount {
		return rateEstimate{rate: float64(count), values: 1}
	}
	return r[count]
}

// unseen returns how many values of this rate the sample is likely to have missed.
func (e rateEstimate) unseen() float64 { return e.values / math.Expm1(e.rate) }

// shifted returns the rate so many standard errors away. On a scale of square roots,
// that error is a half for one value, whatever its rate.
func (e rateEstimate) shifted(deviations float64) float64 {
	root := max(math.Sqrt(e.rate)+deviations/2/math.Sqrt(e.values), 0)
	return root * root
}
