#!/usr/sbin/dtrace -s
/* Signals, counted by number and by the program that sent them. */

#pragma D option quiet

proc:::signal-send
{
	this->sig = args[2];
	@[this->sig, execname] = count();
}

tick-10s
{
	printf("%T\n", walltimestamp);
	printa(@);
	trunc(@);
}
