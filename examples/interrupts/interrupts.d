#!/usr/sbin/dtrace -s
/* Interrupts taken by each CPU, as running totals. */

#pragma D option quiet

sdt:::interrupt-start
{
	@[cpu] = count();
}

tick-10s
{
	printf("%T\n", walltimestamp);
	printa(@);
}
