<?xml version="1.0" ?>
<Force cutoff=".44999999999999996" forceGroup="7" half="1" name="a &lt;name&gt; &amp; &quot;more&quot;" periodic="1" type="NeighborListForce" version="1">
	<Particles count="3" values="3 0 2"/>
	<Sources count="2" values="1 3"/>
	<Groups count="4" values="-5 8 8 2000000000"/>
</Force>
