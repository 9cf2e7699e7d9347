// Package cache skips work whose inputs have not changed. It is for the authors
// of linters, generators and test runners.
//
// The contract is that a cached run gives the very results of an uncached one,
// and that no failure of the cache changes a result.
//
// A [Rule] does its work through a [Task], which records each question asked of
// the tree or the environment, with the answer that the rule was handed. A
// result is reused only while every one of those questions, asked again, gets
// the same answer, and the program and its configuration are the same too. No
// one declares dependencies, and a file that appears or vanishes invalidates
// exactly the results that asked about it.
//
// Each call of [Rule.Run], [Rule.Each] or [Rule.Plan] is one run. Within a run a
// distinct question is replayed once; the next run asks afresh.
//
// A result is looked for in three places, in this order: a packed table of each
// task's last result, which costs about one stat an input; the local store,
// which also has earlier results; and, for a [Pure] rule, a remote store.
package cache
