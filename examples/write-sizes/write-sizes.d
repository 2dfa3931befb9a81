#!/usr/sbin/dtrace -s
/* The sizes that programs pass to write(2), in bytes. */

#pragma D option quiet

syscall::write:entry
{
	@["bytes"] = quantize(arg2);
}

tick-10s
{
	printf("%T\n", walltimestamp);
	printa(@);
	trunc(@);
}
