#!/usr/sbin/dtrace -s
/* System calls, counted by name. */

#pragma D option quiet

syscall:::entry
{
	@[probefunc] = count();
}

tick-10s
{
	printf("%T\n", walltimestamp);
	printa(@);
	trunc(@);
}
