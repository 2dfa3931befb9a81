I7
Client rpc:
Connection oriented:
calls      badcalls   badxids    timeouts   newcreds   badverfs   timers     
734238     4          0          0          0          0          0          
cantconn   nomem      interrupts 
4          0          0          
Connectionless:
calls      badcalls   retrans    badxids    timeouts   newcreds   badverfs   
0          0          0          0          0          0          0          
timers     nomem      cantsend   
0          0          0          

********************************************************************************

Client rpc:
Connection oriented:
calls      badcalls   badxids    timeouts   newcreds   badverfs   timers     
1022       0          0          0          0          0          0          
cantconn   nomem      interrupts 
0          0          0          
Connectionless:
calls      badcalls   retrans    badxids    timeouts   newcreds   badverfs   
0          0          0          0          0          0          0          
timers     nomem      cantsend   
0          0          0          

********************************************************************************

Client rpc:
Connection oriented:
calls 