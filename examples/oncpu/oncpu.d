#!/usr/sbin/dtrace -s
/* Which process is on each CPU, sampled at a rate that avoids lockstep with timers. */

#pragma D option quiet

profile-97
/pid != 0/
{
	@[execname] = count();
}

tick-10s
{
	printf("%T\n", walltimestamp);
	printa(@);
	trunc(@);
}
