// Package promises holds today's tree to the last release. Its tests list what programs and scripts
// can depend on, and fail if anything in testdata/released is no longer on that list. They need no
// git history. CONTRIBUTING.md says how to record a new release.
package promises
