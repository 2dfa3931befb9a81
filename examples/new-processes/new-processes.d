#!/usr/sbin/dtrace -s
/* Programs started, counted by name. */

#pragma D option quiet

proc:::exec-success
{
	@[execname] = count();
}

tick-10s
{
	printf("%T\n", walltimestamp);
	printa(@);
	trunc(@);
}
