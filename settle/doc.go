// Package settle lets a cache skip reading a file whose stamp is unchanged,
// without ever reusing stale data.
//
// A tool with its own cache asks [Stamper.Unchanged] about each file, and calls
// [Stamper.Stamp] on those that it must read. A tool that wants digests kept for it
// opens an [Index], which makes a folder named .settle unless [Options] say otherwise.
//
// # The guarantee
//
// With default settings, a digest that settle reuses is the one that reading the
// file again would give. Where that cannot be shown, the file is read again.
//
// # The argument
//
// A stamp may stand for content only if every later change must move it. So,
// in this order:
//
//  1. Probe: write a file on the same mount. No later change there can be
//     stamped earlier than the probe was.
//  2. Stat the open handle. A change time before the probe's cannot be repeated.
//  3. Test for an open writer. A write in flight, or a store to a page that is
//     already dirty, changes bytes under an old stamp. A writer that opens later
//     stamps the file. Where there is no such test, the file must be too old to
//     have dirty pages. Windows and macOS may not stamp a held file at all, so
//     there age excuses neither a writer on Windows nor a mapping on macOS.
//  4. Read.
//
// A file that passes steps 2 and 3 is settled. The verdict is made once, and
// time passing never promotes it. A mount on which changes can go unstamped
// settles nothing; on Windows, macOS and overlay a self-test decides.
//
// A young file's stamp holds only until the next boot or mount, because a crash
// can keep the stamp and lose the data. On Windows, macOS, overlay and read-only
// mounts, no stamp holds for longer than that, however old the file.
//
// # The assumptions
//
// The argument rests on a short, closed list of assumptions, such as that nobody
// forges a stamp. The list is in docs/guarantee.md.
package settle
