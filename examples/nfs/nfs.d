#!/usr/sbin/dtrace -s
/* NFSv3 reads and writes on a server: how many, how slow and how large. */

#pragma D option quiet

nfsv3:::op-read-start,
nfsv3:::op-write-start
{
	self->started = timestamp;
}

nfsv3:::op-read-done
/self->started/
{
	this->op = "read";
	this->bytes = args[2]->status == 0 ? args[2]->res_u.ok.count : 0;
}

nfsv3:::op-write-done
/self->started/
{
	this->op = "write";
	this->bytes = args[2]->status == 0 ? args[2]->res_u.ok.count : 0;
}

nfsv3:::op-read-done,
nfsv3:::op-write-done
/self->started/
{
	this->ns = timestamp - self->started;
	@ops[this->op] = count();
	@ns[this->op] = sum(this->ns);
	@slowest[this->op] = max(this->ns);
	@bytes[this->op] = sum(this->bytes);
	self->started = 0;
}

tick-10s
{
	printf("%T\n", walltimestamp);
	printa(@ops, @ns, @slowest, @bytes);
	/* Unlike trunc(), this keeps the rows, so an idle tick is sent as zeros. */
	clear(@ops);
	clear(@ns);
	clear(@slowest);
	clear(@bytes);
}
