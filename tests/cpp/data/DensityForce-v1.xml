<?xml version="1.0" ?>
<Force forceGroup="7" name="a &lt;name&gt; &amp; &quot;more&quot;" periodic="1" type="DensityForce" version="1">
	<Measure cutoff=".9" d0=".05" kind="coordination" m="14" n="8" r0=".30000000000000004"/>
	<Energy expression="k*w*(rho-centre)^2">
		<GlobalParameter default="10" name="k"/>
		<GlobalParameter default="-3.3333333333333334e-08" name="centre"/>
		<PerParticleParameter count="4" name="w" values="1 2 1e-300 -4"/>
		<Derivative name="centre"/>
	</Energy>
	<Averaging alpha=".25" beta=".5" interval="25"/>
	<Radii count="4" values="0.17000000000000001 0 0.33333333333333331 0.12"/>
	<Particles count="3" values="3 0 2"/>
	<Sources count="2" values="1 3"/>
	<Groups count="4" values="-5 8 8 2000000000"/>
</Force>
