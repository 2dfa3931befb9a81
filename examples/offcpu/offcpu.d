#!/usr/sbin/dtrace -s
/* Nanoseconds that each program's threads spend off the CPU. */

#pragma D option quiet

sched:::off-cpu
/pid != 0/
{
	self->left = timestamp;
}

sched:::on-cpu
/self->left/
{
	@[execname] = sum(timestamp - self->left);
	self->left = 0;
}

tick-10s
{
	printf("%T\n", walltimestamp);
	printa(@);
	trunc(@);
}
