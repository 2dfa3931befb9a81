#!/usr/sbin/dtrace -s
/* How long disk reads and writes take, in microseconds. */

#pragma D option quiet

io:::start
{
	started[arg0] = timestamp;
}

io:::done
/started[arg0]/
{
	this->op = args[0]->b_flags & B_READ ? "read" : "write";
	@[this->op] = quantize((timestamp - started[arg0]) / 1000);
	started[arg0] = 0;
}

tick-10s
{
	printf("%T\n", walltimestamp);
	printa(@);
	trunc(@);
}
