<?xml version="1.0" ?>
<Force forceGroup="0" half="0" name="NeighborListForce" periodic="default" type="NeighborListForce" version="3">
	<Cutoffs>
		<Row count="2" values="0.30000000000000004 0"/>
		<Row count="2" values="0.25 0.5"/>
	</Cutoffs>
	<Types count="3" values="1 0 1"/>
	<Particles default="1"/>
	<Sources default="1"/>
	<Groups default="1"/>
</Force>
