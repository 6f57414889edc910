# Usage: bystanders.pl CLOUDLOCK JOBS
#
# As PID 1 of a namespace, this has cloudlock stop one forking job after another,
# while bystanders fork beside them. It counts the bystanders that die of a signal.
use strict;
use warnings;
use POSIX qw(_exit setsid);

my ($cloudlock, $jobs) = @ARGV;
$| = 1;

sub pause { select undef, undef, undef, shift }

sub spawn {
	my ($body) = @_;
	my $pid;
	pause 0.001 until defined($pid = fork);
	return $pid if $pid;
	$body->();
	_exit 0;
}

# Each bystander outlives its parent, whose PID may then go to a child of the job.
# It also leads a process group, whose number may have been the job's.
sub make_bystanders {
	while (1) {
		my $parent = spawn sub {
			spawn sub { setsid; pause 0.1 };
			pause rand 0.02;
		};
		waitpid $parent, 0;
		print "a bystander's parent died with status $?\n" if $?;
	}
}

# A child of the job leaves its group, ignores TERM, and takes every PID as it comes
# free. Once they have run out, the job exits, kills its guard, or waits to
# be stopped as a script.
my $job = <<'JOB';
	use POSIX;
	my ($ending, $guard) = (shift, getppid);
	$SIG{TERM} = "IGNORE";
	print STDERR "started\n";
	pipe my $full, my $filling;
	my $forker;
	1 until defined($forker = fork);
	if ($forker) {
		close $filling;
		<$full>;
		exit if $ending eq "job exits";
		kill KILL => $guard if $ending eq "guard dies";
		sleep 99;
	}
	setsid;
	for (my $n = 0; ; $n++) {
		my $child = fork;
		if (defined $child and $child == 0) { close $filling; select undef, undef, undef, 0.03; _exit 0 }
		close $filling if !defined $child or $n > 100;
		next if $child;
		select undef, undef, undef, 0.0002;
		waitpid -1, WNOHANG;
	}
JOB

sub stop_job {
	my ($ending) = @_;
	open STDERR, ">", "messages" or die $!;
	if ($ending eq "script times out") {
		# The run only adopts the script's orphans, so that they are not counted as bystanders.
		my $script = '"$0" acquire --lock=job --while-pid $$ --wait=9s --timeout=0.7s --grace=30ms >/dev/null && exec perl -e "$@"';
		exec $cloudlock, "run", "--lock=outer", "--wait=9s", "--ttl=6s", "--stop-signal=WINCH", "--grace=1h", "--", "sh", "-c", $script, $cloudlock, $job, $ending or die $!;
	}
	exec $cloudlock, "run", "--lock=job", "--grace=30ms", "--", "perl", "-e", $job, $ending or die $!;
}

spawn \&make_bystanders for 1 .. 3;
my ($stopped, $hit, $spared, $retries) = (0, 0, 0, 0);
for my $n (1 .. $jobs) {
	my $ending = ("guard dies", "job exits", "script times out", "job exits")[$n % 4];
	my $wrapper = spawn sub { stop_job $ending };
	while (wait != $wrapper) {
		$? ? $hit++ : $spared++;
		print "$ending: a bystander died with status $?\n" if $?;
	}
	my $status = $?;
	open my $messages, "<", "messages" or die $!;
	read $messages, my $text, 500;
	# The bystanders may have left no PIDs for cloudlock to start with.
	redo if $text !~ /^started$/m and $retries++ < $jobs;
	my %as_expected = (
		"guard dies" => $status == 76 << 8,
		"job exits" => $status == 0 && scalar($text =~ /stopped what the job left/),
		"script times out" => $status == 137 << 8,
	);
	if ($as_expected{$ending}) {
		$stopped++;
	} else {
		print "$ending: cloudlock ended with status $status: $text\n";
	}
}
print "$stopped jobs stopped, $hit bystanders hit, $spared spared, $retries retries\n";
