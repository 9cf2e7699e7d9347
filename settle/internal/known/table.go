package known

// Environment lists the variables that do not simply count by their value. A line
// is a way to a stale result if it is wrong, so a variable that builds are known
// to embed, such as a commit, a job's name or a build number, has none.
var Environment = []Variables{
	{Names: "_ SHLVL OLDPWD", Counts: Never,
		Reason: "The shell's record of how it got here"},
	{Names: "ATUIN_SESSION ATUIN_HISTORY_ID STARSHIP_SESSION_KEY", Counts: Never,
		Reason: "Identify a shell, or one command in it, to its prompt and history"},
	{Names: "TMUX TMUX_PANE STY ZELLIJ_PANE_ID ZELLIJ_SESSION_NAME", Counts: Never,
		Reason: "Identify a multiplexer's pane"},
	{Names: "WINDOWID TERM_SESSION_ID ITERM_SESSION_ID WT_SESSION GNOME_TERMINAL_SCREEN GNOME_TERMINAL_SERVICE " +
		"KONSOLE_DBUS_SERVICE KONSOLE_DBUS_SESSION KONSOLE_DBUS_WINDOW KITTY_PID KITTY_WINDOW_ID WEZTERM_PANE " +
		"ALACRITTY_LOG ALACRITTY_SOCKET ALACRITTY_WINDOW_ID VSCODE_GIT_IPC_HANDLE VSCODE_IPC_HOOK_CLI GPG_TTY", Counts: Never,
		Reason: "Identify a terminal's window"},
	{Names: "SSH_CLIENT SSH_CONNECTION SSH_TTY SSH_AGENT_PID XDG_SESSION_ID SECURITYSESSIONID", Counts: Never,
		Reason: "Identify a login"},
	{Names: "SSH_AUTH_SOCK", Counts: IfSet,
		Reason: "The agent's socket has a new name at each login"},
	{Names: "HOSTNAME COMPUTERNAME LOGONSERVER USERDOMAIN USERDOMAIN_ROAMINGPROFILE", Counts: Never,
		Reason: "Each container and hosted runner has a new name"},
	{Names: "INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID", Counts: Never,
		Reason: "Identify one start of a systemd service"},

	{Names: "MAKEFLAGS MFLAGS CARGO_MAKEFLAGS", Counts: LessOptions, Patterns: "-j -j[0-9]* --jobs=* --jobserver-*",
		Reason: "How many jobs make runs at once does not change what they build"},
	{Names: "MAKE_TERMOUT MAKE_TERMERR", Counts: IfSet,
		Reason: "Name the terminal that make writes to"},
	{Names: "GIT_AUTHOR_DATE", Counts: Never, Beside: "GIT_EXEC_PATH GIT_INDEX_FILE",
		Reason: "git gives a commit's hooks the time of day. Elsewhere someone chose the date"},
	{Names: "BERRY_BIN_FOLDER", Counts: LessFolder, Patterns: "xfs-*",
		Reason: "Yarn writes the same shims to a new folder for each script, and puts it on PATH"},

	{Names: "GITHUB_OUTPUT GITHUB_ENV GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY", Counts: Untraced,
		Reason: "A step of GitHub Actions reports through these files, and a replay would not write them"},
	{Names: "GITHUB_ACTION GITHUB_RUN_ATTEMPT RUNNER_NAME RUNNER_TRACKING_ID ACTIONS_ORCHESTRATION_ID", Counts: Never,
		Reason: "Identify a step, an attempt or a runner of GitHub Actions"},
	{Names: "ACTIONS_RUNTIME_TOKEN ACTIONS_RUNTIME_URL ACTIONS_CACHE_URL ACTIONS_RESULTS_URL " +
		"ACTIONS_ID_TOKEN_REQUEST_TOKEN ACTIONS_ID_TOKEN_REQUEST_URL GITHUB_TOKEN", Counts: IfSet, Beside: "GITHUB_ACTIONS",
		Reason: "Tokens and addresses that last for one job of GitHub Actions"},
	{Names: "CI_JOB_ID CI_JOB_URL CI_JOB_STARTED_AT CI_CONCURRENT_ID CI_CONCURRENT_PROJECT_ID " +
		"CI_RUNNER_ID CI_RUNNER_DESCRIPTION CI_RUNNER_SHORT_TOKEN", Counts: Never,
		Reason: "Identify an attempt or a runner of GitLab CI"},
	{Names: "CI_JOB_TOKEN CI_JOB_JWT CI_JOB_JWT_V1 CI_JOB_JWT_V2 CI_REPOSITORY_URL CI_REGISTRY_PASSWORD CI_DEPENDENCY_PROXY_PASSWORD", Counts: IfSet,
		Reason: "Hold a token that lasts for one job of GitLab CI"},

	{Names: "SETTLE_DIR SETTLE_CACHE SETTLE_FORCE SETTLE_TRACE SETTLE_TRUST SETTLE_REQUIRE_CACHEABLE SETTLE_MAX_SIZE SETTLE_MAX_AGE " +
		"SETTLE_REMOTE SETTLE_REMOTE_READ_ONLY", Counts: Never,
		Reason: "Say where and whether settle keeps results, not what they are"},
}

// BaseVariables are those without which programs do not start or find their
// folders, and two for a nested settle.
// A command that gets only named variables still gets these, unkeyed.
const BaseVariables = "PATH HOME TMPDIR USER LOGNAME SETTLE_CACHE SETTLE_FORCE " +
	"SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT TEMP TMP USERPROFILE APPDATA LOCALAPPDATA PROGRAMDATA"

// Placeholders keep a folder in a repository, or are left by a file manager. One
// that lies among a command's outputs is no product of an earlier build.
const Placeholders = ".gitkeep .keep .gitignore .hgignore .DS_Store"

// Churn lists the files that never count for a traced command. Each is a log, or
// a cache that its tool checks against files that the trace does show.
var Churn = []Paths{
	{"$GOCACHE $XDG_CACHE_HOME/go-build $HOME/.cache/go-build",
		"Go's build cache is keyed by the sources, which the go command reads or stats"},
	{"$XDG_CONFIG_HOME/go/telemetry $HOME/.config/go/telemetry",
		"Go's tools count their own runs"},
	{"$HOME/.npm/_logs $HOME/.npm/_update-notifier-last-checked $npm_config_cache/_logs $npm_config_cache/_update-notifier-last-checked",
		"npm writes a log of each run, and notes when it last looked for a newer npm"},
	{"$NODE_COMPILE_CACHE $TMPDIR/node-compile-cache $TMPDIR/v8-compile-cache-*",
		"Node checks compiled code against the source, which it reads"},
	{"$BERRY_BIN_FOLDER $TMPDIR/yarn--*",
		"Yarn writes the same shims to a new folder for each script"},
	{"$TMPDIR/pytest-of-*",
		"pytest numbers a new temporary folder for each run, and keeps the last few"},
	{"$CARGO_HOME/.global-cache* $CARGO_HOME/.package-cache* $HOME/.cargo/.global-cache* $HOME/.cargo/.package-cache*",
		"cargo's locks, and its record of when each download was last used"},
	{"$CCACHE_DIR/{?,tmp,lock} $XDG_CACHE_HOME/ccache/{?,tmp,lock} $HOME/.cache/ccache/{?,tmp,lock} $HOME/.ccache/{?,tmp,lock} $XDG_RUNTIME_DIR/ccache-tmp",
		"ccache is keyed by the sources and the compiler, which it reads or stats"},
}

// Restless lists the caches that their tools rewrite in every run. A result stands
// while they are as it left them, and they are not restored.
var Restless = []Paths{
	{"/**/.ruff_cache", "ruff notes when it last saw each file"},
	{"/**/.mypy_cache", "mypy notes the times of the sources in its databases"},
	{"/**/node_modules/.vite/vitest", "Vitest notes how long each test file took"},
	{"$TMPDIR/jest_{?,??,[0-9]*}", "Jest notes the same, and saves its map of the project again"},
}

// HostFiles lists the files that do not count under --pure. Nearly every program
// reads them, and no two machines have the same.
var HostFiles = []Paths{
	{"/etc/ld.so.cache /etc/ld.so.preload /etc/ld-musl-*.path",
		"The loader's index. The libraries that it leads to count"},
	{"/{usr/,}lib*/{*/,}{ld-linux*,ld-musl*,libc.so.6,libm.so.6,libdl.so.2,librt.so.1,libpthread.so.0,libnss_*}",
		"The C runtime, which each security update replaces"},
	{"/usr/lib/locale /usr/share/locale /etc/locale.alias /usr/lib*/{*/,}gconv",
		"Locales. A pure command gets no LANG unless it is named"},
	{"/etc/passwd /etc/group /etc/nsswitch.conf /etc/hostname /etc/machine-id /run/nscd /var/run/nscd",
		"Who and where the user is"},
}

// TimeCopiers are the programs that compare times, or write them into their output.
const TimeCopiers = "tar gtar bsdtar gzip pigz zip 7z 7za 7zz cpio pax jar rsync lzop mksquashfs genisoimage xorriso " +
	"diff pr stat ls find date make gmake ninja"

// Archives match the names of files that hold the times of what went into them, whichever program wrote them.
const Archives = "*.zip *.jar *.war *.whl *.apk *.epub *.tar *.tar.* *.tgz *.gz *.7z *.cpio *.deb *.rpm"

// Compilers match the programs that look at an output only to replace it, and the loaders that start them.
const Compilers = "cc c++ gcc g++ clang clang++ gcc-[0-9]* g++-[0-9]* clang-[0-9]* clang++-[0-9]* *-gcc *-g++ " +
	"cc1 cc1plus as *-as collect2 ld ld.* *-ld ld-linux* ld-musl*"

// Walkers go through a folder, and pass over the file that their own output goes to.
const Walkers = "grep egrep fgrep rg ag tar gtar bsdtar"

// TimedCallers are set by the programs that call a command again for as long as its outputs seem older than its inputs.
const TimedCallers = "MAKELEVEL"

// DependencyFolders hold installed packages, whose files their tools stat only to find them.
const DependencyFolders = "node_modules .venv venv site-packages vendor .yarn .git"

// Settings match the names of the files from which tools take their settings. In a batch, such a file
// counts for all the others even under -i {}.
const Settings = ".* *config* conf.* *.conf.* *.cfg *.ini package.json pyproject.toml Cargo.toml conftest.py"
